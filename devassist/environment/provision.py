"""All that a run's sandboxes are given, which is known once the project has been scanned."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from devassist_sandbox import SandboxSpec

from ..project.scan import Scan
from ..settings.schema import Settings
from .layers import cargo_targets
from .masks import masked_paths
from .toolchains.grant import Grant
from .toolchains.table import grant_toolchains


class Provision(NamedTuple):
    """The whole spec of a run's sandboxes, and what went into it."""

    spec: SandboxSpec
    grant: Grant
    excluded: tuple[Path, ...]
    """What `--exclude` matches inside the mounts."""


def provision_for(spec: SandboxSpec, found: Scan, settings: Settings) -> Provision:
    """Add the user's toolchains, the project's layers and the masks to what the settings ask."""
    grant = Grant(spec.root, spec.project, spec.python, is_offline=not spec.host_network)
    if spec.in_image:  # Else an image brings the tools.
        grant_toolchains(grant, found, [*settings.commands, *settings.gate])
    targets = cargo_targets(found, settings.exclude) if "cargo" in grant.programs else []
    layers = (*found.node_modules, *targets, *grant.layers)
    mounts = (*spec.mounts, *_outermost(grant.mounts, spec.mounts), *layers)
    excluded = masked_paths(mounts, settings.exclude, spec.project, spec.root)
    whole = dataclasses.replace(
        spec,
        mounts=tuple(dict.fromkeys(mounts)),
        layers=layers,
        masked=(
            *spec.masked,
            *excluded,
            *(path for path in grant.masked if path not in spec.mounts),
        ),
        files={path: text for path, text in grant.files.items() if path not in spec.mounts},
        links={**grant.links, **spec.links},
        env={**grant.env, **spec.env},
        in_image=spec.in_image and dataclasses.replace(spec.in_image, masked=excluded),
    )
    return Provision(whole, grant, excluded)


def _outermost(paths: Iterable[Path], mounted: Iterable[Path]) -> list[Path]:
    every = {*paths, *mounted}
    return [path for path in paths if every.isdisjoint(path.parents)]
