"""What of the host a sandbox gets: an allow-list, plus what the user opens on purpose."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

from devassist_sandbox import SandboxSpec

from ..settings.schema import Settings
from ..util.dotenv import dotenv_in
from ..util.errors import UsageError
from ..util.text import SHORTEST_KEY
from .interpreter import find_interpreter
from .toolchains.grant import SECRET_NAME as SECRET_NAME
from .toolchains.grant import Grant
from .toolchains.libraries import add_libraries

PASSED_ON = ("TZ", "CI")
# Nothing else, since a test may behave otherwise under any variable that the user does not have.
ALWAYS_SET = {
    "LANG": "C.UTF-8",
    # Or a test that depends on the order of a set could pass by luck, and seem fixed.
    "PYTHONHASHSEED": "1",
}


def sandbox_spec(
    project: Path,
    root: Path,
    settings: Settings,
    key_variables: Collection[str],
    warn: Callable[[str], None],
) -> SandboxSpec:
    """The spec for a run's sandboxes. It warns of whatever the settings open."""
    mounts = [_mount(path, project, root) for path in settings.mount]
    asked = dict(_variable(text, project, key_variables) for text in settings.env)
    openings = ["the host's network"] if settings.network == "host" else []
    openings += [*map(str, mounts), *(f"${name}" for name in asked)]
    if openings:
        warn(f"The sandbox is opened to {', '.join(openings)}, and so is the model.")

    @functools.cache  # Read once, so that all sandboxes of a run get the same image.
    def context() -> dict[str, bytes]:
        from .image.recipe import build_context

        return build_context(project, root, settings.exclude, mounts)

    inherited = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    in_image = SandboxSpec(
        root=root,
        project=project,
        python=Path("python3"),
        mounts=tuple(mounts),
        env=ALWAYS_SET | inherited | asked,
        host_network=settings.network == "host",
        image=settings.image,
        build_image=settings.build_image,
        build_context=context,
    )
    if settings.image or settings.build_image:
        if settings.python:
            warn("--python is ignored: an image brings its own.")
        return in_image
    interpreter = find_interpreter(project, root, settings.python)
    interpreter.env["PATH"] = os.environ.get("PATH", os.defpath)
    grant = Grant(root, project, interpreter.path, mounts=[*interpreter.mounts, *mounts])
    add_libraries(grant)
    return dataclasses.replace(
        in_image,
        python=interpreter.path,
        mounts=tuple(grant.mounts),
        masked=tuple(grant.masked),
        links=interpreter.links,
        env=ALWAYS_SET | inherited | interpreter.env | grant.env | asked,
        in_image=in_image,
    )


def secret_variables(
    project: Path, settings: Settings, key_variables: Collection[str]
) -> dict[str, str]:
    """The `--env` variables that are named like secrets, with their values."""
    asked = dict(_variable(text, project, key_variables) for text in settings.env)
    return {n: v for n, v in asked.items() if SECRET_NAME.search(n) and len(v) >= SHORTEST_KEY}


def _mount(text: str, project: Path, root: Path) -> Path:
    given = Path(os.path.expanduser(text))
    path = Path(os.path.abspath(given if os.path.exists(given) else project / given))
    if not os.path.exists(path):
        raise UsageError(f"--mount: {text} does not exist")
    if project.is_relative_to(path.resolve()):
        raise UsageError(f"--mount: {text} holds the project; name the folders that tests need")
    # The copy is at the project's real path, and the user's may go through a link.
    real = path.parent.resolve() / path.name
    return real if real.is_relative_to(root) else path


def _variable(text: str, project: Path, key_variables: Collection[str]) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    name = name.strip()
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise UsageError(f"--env takes NAME or NAME=VALUE, not {name!r}")
    if has_value:
        return name, value
    if name in key_variables:
        raise UsageError(f"--env: a model's key never enters the sandbox; pass {name}=stand-in")
    known = dotenv_in(project) | dict(os.environ)
    if name not in known:
        raise UsageError(f"--env: {name} is set neither in the environment nor in .env")
    if name not in os.environ and "\ufffd" in known[name]:
        raise UsageError(f"--env: {name} in {project / '.env'} is not UTF-8; save it as UTF-8")
    return name, known[name]
