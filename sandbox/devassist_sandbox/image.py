"""Images that hold a project's dependencies: finding one in the engine's cache, or building it."""

import hashlib
import io
import re
import tarfile
from collections.abc import Mapping
from importlib import resources
from typing import Any

import docker
from docker.errors import APIError, ImageNotFound

from .errors import SandboxError
from .spec import SandboxSpec

REPOSITORY = "devassist-env"
DEFAULT_BASE = "python:{version}"  # Not the slim one: native extensions need a compiler.
SILENCE_SECONDS = 1800
LOG_LINES = 15
NOISE = re.compile(r"\s*(--->|Step \d+/|Removing intermediate|$)")


def inspect(api: docker.APIClient, image: str) -> dict[str, Any]:
    """The engine's details of an image. Raises `SandboxError` if it has none of that name."""
    try:
        found: dict[str, Any] = api.inspect_image(image)  # type: ignore[no-untyped-call]
    except ImageNotFound:
        raise SandboxError(f"no image {image}; run `docker pull {image}`") from None
    return found


def cached(api: docker.APIClient, spec: SandboxSpec) -> str | None:
    """The newest image that was built for these dependencies, on whatever base."""
    prefix = _name_prefix(spec.build_context())
    names = [
        (image["Created"], name)
        for image in api.images(REPOSITORY)
        for name in image["RepoTags"] or ()
        if name.rpartition("/")[2].startswith(prefix)  # Podman puts `localhost/` first.
    ]
    return str(max(names)[1]) if names else None


def built(api: docker.APIClient, spec: SandboxSpec) -> str:
    """The name of the image for the spec's dependencies, which is built if need be."""
    files = spec.build_context()
    base = spec.image or _default_base(api, files[".python-version"].decode())
    base_id: str = inspect(api, base)["Id"].removeprefix("sha256:")
    name = _name_prefix(files) + base_id[:12]
    if not api.images(name):
        _build(api, files, base, name, spec.host_network)
    return name


def tar_of(files: Mapping[str, bytes], links: Mapping[str, str]) -> bytes:
    """A tar archive of these files and links.

    The same members give the same bytes, so a hash of it can name an image.
    """
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for path, target in links.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return archive.getvalue()


def _default_base(api: docker.APIClient, version: str) -> str:
    base = DEFAULT_BASE.format(version=version)
    if not api.images(base):
        try:
            steps = api.pull(base, stream=True, decode=True)
            problem = next((step["error"] for step in steps if "error" in step), None)
        except APIError as error:
            problem = error.explanation
        if problem:
            raise SandboxError(f"cannot pull {base} ({problem}); name another base with --image")
    return base


def _dockerfile() -> bytes:
    return (resources.files(__package__) / "Dockerfile").read_bytes()


def _name_prefix(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256(_dockerfile())
    for path, content in sorted(files.items()):
        digest.update(ascii((path, len(content))).encode())
        digest.update(content)
    return f"{REPOSITORY}:{digest.hexdigest()[:20]}-"


def _build(
    api: docker.APIClient, files: Mapping[str, bytes], base: str, name: str, host_network: bool
) -> None:
    # The SDK would send the engine every registry login. The base is there already.
    vars(api)["_set_auth_headers"] = lambda headers: None
    members = {"Dockerfile": _dockerfile()} | {f"context/{p}": data for p, data in files.items()}
    steps = api.build(
        fileobj=io.BytesIO(tar_of(members, {})),
        custom_context=True,
        tag=name,
        buildargs={"BASE": base, "NAME": name},
        network_mode="host" if host_network else None,
        use_config_proxy=False,
        rm=True,
        forcerm=True,
        decode=True,
        timeout=SILENCE_SECONDS,
    )
    log = ""
    for step in steps:
        log = (log + step.get("stream", ""))[-20_000:]
        if "error" in step:
            lines = re.sub(r"\x1b\[[\d;]*m", "", log).splitlines()
            said = [line for line in lines if not NOISE.match(line)][-LOG_LINES:]
            raise SandboxError(
                f"the build on {base} failed:\n" + "\n".join(said or [step["error"]])
            )
