"""Creating the guest's container, with all that confines it."""

import dataclasses
import hashlib
import os
from typing import Any

import docker
from docker.errors import ImageNotFound
from docker.types import LogConfig, Mount

from . import image
from .channel import GUEST_ARGUMENTS
from .guest.layers import ORIGINALS
from .layout import Layout
from .spec import SandboxSpec

LABEL = "devassist.sandbox"
EMPTY_REPOSITORY = "devassist-empty"


def create_container(api: docker.APIClient, name: str, spec: SandboxSpec, layout: Layout) -> None:
    """Create the container, from the spec's image or else an empty one. It is not started."""
    if spec.image:
        _create(api, name, spec, _fitted(layout, image.inspect(api, spec.image)), spec.image)
        return
    # An image with only links and a user; the host's folders are mounted into it.
    files = {path: text.encode() for path, text in layout.files.items()}
    skeleton = image.tar_of(files, layout.links)
    tag = hashlib.sha256(skeleton).hexdigest()[:12]
    try:
        _create(api, name, spec, layout, f"{EMPTY_REPOSITORY}:{tag}")
    except ImageNotFound:
        api.import_image_from_data(skeleton, repository=EMPTY_REPOSITORY, tag=tag)
        _create(api, name, spec, layout, f"{EMPTY_REPOSITORY}:{tag}")


def _create(
    api: docker.APIClient, name: str, spec: SandboxSpec, layout: Layout, image_name: str
) -> None:
    uid, gid = layout.user
    options = f"rw,exec,nosuid,nodev,uid={uid},gid={gid},size={spec.memory_bytes}"
    tmpfs = dict.fromkeys(layout.writable + layout.layers, options)
    sources = {path: os.path.realpath(path) for path in layout.read_only}
    sources |= {ORIGINALS + path: os.path.realpath(path) for path in layout.layers}
    for path in layout.masked:
        is_copied = path.startswith(tuple(f"{layer}/" for layer in layout.layers))
        target = ORIGINALS + path if is_copied else path
        if os.path.isdir(path):
            tmpfs[target] = "ro"
        else:
            sources[target] = "/dev/null"
    host_config = api.create_host_config(
        auto_remove=True,
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        network_mode="host" if spec.host_network else "none",
        mem_limit=spec.memory_bytes,
        memswap_limit=spec.memory_bytes,
        shm_size=spec.memory_bytes,
        pids_limit=spec.max_processes,
        log_config=LogConfig(type="none"),
        tmpfs=tmpfs,
        mounts=[
            Mount(path, source, type="bind", read_only=True) for path, source in sources.items()
        ],
    )
    # Without `detach`, the SDK makes the guest's input end when our connection does.
    api.create_container(
        image_name,
        name=name,
        entrypoint=["python3" if spec.image else str(spec.python)],
        command=list(GUEST_ARGUMENTS),
        environment=spec.loader_env,
        user=f"{uid}:{gid}",
        hostname=None if spec.host_network else "localhost",
        working_dir="/",
        stdin_open=True,
        healthcheck={"test": ["NONE"]},
        labels={LABEL: str(spec.project)},
        host_config=host_config,
        use_config_proxy=False,
    )


def _fitted(layout: Layout, details: dict[str, Any]) -> Layout:
    """The layout, with the image's folders covered that would keep our user from the copy."""
    volumes = (details.get("Config") or {}).get("Volumes") or {}
    inside = tuple(f"{folder}/" for folder in layout.writable)
    covered = [path.rstrip("/") for path in volumes if path.startswith(inside)]
    if layout.user[0] and any(folder.startswith("/root/") for folder in inside):
        covered.append("/root")
    return dataclasses.replace(layout, writable=(*layout.writable, *covered))
