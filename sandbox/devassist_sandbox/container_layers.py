"""Overlays that Docker mounts for a container's layers, and removes with it."""

import io
import tarfile
from collections.abc import Mapping

import docker
from docker.types import DriverConfig, Mount

CHANGES = "/.changes"


def holder_image(count: int, user: tuple[int, int]) -> bytes:
    """A tar archive of the folders for so many overlays. The engine copies them into the volume."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in ("", *(f"{part}{n}" for n in range(count) for part in ("upper", "work"))):
            folder = tarfile.TarInfo(f"{CHANGES}/{name}".strip("/"))
            folder.type, folder.mode, (folder.uid, folder.gid) = tarfile.DIRTYPE, 0o755, user
            tar.addfile(folder)
    return archive.getvalue()


def overlay_volumes(api: docker.APIClient, holder: str, lowers: Mapping[str, str]) -> list[Mount]:
    """A volume for each layer, whose writes go to the volume at `CHANGES` of the holder.

    An overlay needs its folders before its container exists, hence a second container, which never
    runs. All the volumes are anonymous, so the engine removes them with the last one to use them.
    """
    changes = api.inspect_container(holder)["Mounts"][0]["Source"]
    volumes = []
    for n, (path, lower) in enumerate(lowers.items()):
        folders = f"lowerdir={lower},upperdir={changes}/upper{n},workdir={changes}/work{n}"
        # Without `volatile`, unmounting waits for the engine's whole disk to be synced.
        options = {"type": "overlay", "device": "overlay", "o": f"nosuid,nodev,volatile,{folders}"}
        volumes.append(Mount(path, "", no_copy=True, driver_config=DriverConfig("local", options)))
    return volumes
