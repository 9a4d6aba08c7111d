"""Creating the guest's container, with all that confines it."""

import contextlib
import dataclasses
import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import docker
from docker.errors import ImageNotFound
from docker.types import LogConfig, Mount

from . import image
from .channel import GUEST_ARGUMENTS
from .container_layers import CHANGES, holder_image, overlay_volumes
from .engine import Traits
from .errors import SandboxError
from .guest.layers import ORIGINALS
from .layout import Layout
from .spec import SandboxSpec

LABEL = "devassist.sandbox"
EMPTY_REPOSITORY = "devassist-empty"


class Sources(NamedTuple):
    """What was prepared on the host for a container's start, by its path in the container."""

    lowers: Mapping[str, str]
    """The folders to overlay. The guest copies the other layers."""
    files: Mapping[str, str]
    """The files that hold the layout's `replaced` texts."""


def holder_of(name: str) -> str:
    """The name of the container that holds a volume for this one while it is created."""
    return f"{name}-layers"


def create_container(
    api: docker.APIClient,
    name: str,
    spec: SandboxSpec,
    layout: Layout,
    engine: Traits,
    given: Sources,
) -> None:
    """Create the container, from the spec's image or else an empty one. It is not started."""
    if spec.image:
        layout = _fitted(layout, image.inspect(api, spec.image))
    labels = {LABEL: str(spec.project)}
    uid, gid = layout.user
    with contextlib.ExitStack() as stack:
        if engine.is_podman:
            files = _podman_files(spec, layout, given)
        else:
            files = _docker_files(spec, layout, given)
            if given.lowers:
                holder = holder_of(name)
                hold = functools.partial(
                    api.create_container, name=holder, command="-", volumes=[CHANGES], labels=labels
                )
                _from_empty_image(api, holder_image(len(given.lowers), layout.user), hold)
                stack.callback(api.remove_container, holder, v=True)
                files["mounts"] += overlay_volumes(api, holder, given.lowers)
                files["volumes_from"] = [f"{holder}:ro"]
        # SELinux closes the user's folders to a container, and relabelling would change them.
        unlabelled = ["label=disable"] if layout.read_only or layout.layers else []
        host_config = api.create_host_config(
            auto_remove=True,
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges", *unlabelled],
            network_mode="host" if spec.host_network else "none",
            mem_limit=spec.memory_bytes,
            memswap_limit=spec.memory_bytes,
            shm_size=spec.memory_bytes,
            pids_limit=spec.max_processes,
            log_config=LogConfig(type="none"),
            **files,
        )
        if engine.is_podman and engine.is_rootless:
            # Else our files are root's in there. The SDK knows only Docker's modes.
            host_config["UsernsMode"] = "keep-id"
        # Without `detach`, the SDK makes the guest's input end when our connection does.
        create = functools.partial(
            api.create_container,
            name=name,
            entrypoint=["python3" if spec.image else str(spec.python)],
            command=list(GUEST_ARGUMENTS),
            environment=spec.loader_env,
            user=f"{uid}:{gid}",
            hostname=None if spec.host_network else "localhost",
            working_dir="/",
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            labels=labels,
            host_config=host_config,
            use_config_proxy=False,
        )
        if spec.image:
            create(spec.image)
        else:
            texts = {path: text.encode() for path, text in layout.files.items()}
            _from_empty_image(api, image.tar_of(texts, layout.links), create)


def _from_empty_image(
    api: docker.APIClient, skeleton: bytes, create: Callable[[str], object]
) -> None:
    """Create a container from an image of this tar archive alone, which is made if need be."""
    name = f"{EMPTY_REPOSITORY}:{hashlib.sha256(skeleton).hexdigest()[:12]}"
    try:
        create(name)
    except ImageNotFound:
        api.import_image_from_data(skeleton, repository=name)  # Podman ignores a separate tag.
        create(name)


def _folders(
    spec: SandboxSpec, layout: Layout, given: Sources, owner: str
) -> tuple[dict[str, str], dict[str, str]]:
    """The options of each folder in memory, and the source of each read-only mount."""
    copied = [path for path in layout.layers if path not in given.lowers]
    options = f"rw,exec,nosuid,nodev,{owner},size={spec.memory_bytes}"
    tmpfs = dict.fromkeys([*layout.writable, *copied], options)
    sources = {path: os.path.realpath(path) for path in layout.read_only}
    sources |= {ORIGINALS + path: os.path.realpath(path) for path in copied}
    for path in layout.masked:
        is_copied = f"{path}/".startswith(tuple(f"{layer}/" for layer in copied))
        target = ORIGINALS + path if is_copied else path
        if os.path.isdir(path):
            tmpfs[target] = options if target in layout.masked_in_layers else "ro"
            sources.pop(target, None)
        else:
            sources[target] = "/dev/null"
    return tmpfs, {**sources, **given.files}


def _docker_files(spec: SandboxSpec, layout: Layout, given: Sources) -> dict[str, Any]:
    uid, gid = layout.user
    tmpfs, sources = _folders(spec, layout, given, f"uid={uid},gid={gid}")
    mounts = [Mount(path, source, type="bind", read_only=True) for path, source in sources.items()]
    return {"tmpfs": tmpfs, "mounts": mounts}


def _podman_files(spec: SandboxSpec, layout: Layout, given: Sources) -> dict[str, Any]:
    """The same in Podman's words: `U` gives a folder to the user, and `O` is an overlay."""
    tmpfs, sources = _folders(spec, layout, given, "U,mode=755")
    tmpfs["/run/secrets"] = "ro"  # Podman would put the host's subscription keys there.
    # It joins a mount's fields into one text and splits that again, so a path could add options.
    for path in (*tmpfs, *sources, *sources.values(), *given.lowers):
        if ":" in path:
            raise SandboxError(f"Podman cannot mount a path with a colon in it: {path}")
    binds = [f"{source}:{path}:ro" for path, source in sources.items()]
    binds += [f"{lower}:{path}:O" for path, lower in given.lowers.items()]
    # By default it fills a folder in memory with what that covers, which would undo a mask.
    return {"tmpfs": {path: f"{how},notmpcopyup" for path, how in tmpfs.items()}, "binds": binds}


def _fitted(layout: Layout, details: dict[str, Any]) -> Layout:
    """The layout, with the image's folders covered that would keep our user from the copy."""
    volumes = (details.get("Config") or {}).get("Volumes") or {}
    inside = tuple(f"{folder}/" for folder in layout.writable)
    covered = [path.rstrip("/") for path in volumes if path.startswith(inside)]
    if layout.user[0] and any(folder.startswith("/root/") for folder in inside):
        covered.append("/root")
    return dataclasses.replace(layout, writable=(*layout.writable, *covered))
