"""`devassist doctor`."""

import dataclasses
import json
import sys

import click
from rich.text import Text

from ...util.text import harmless
from ..diagnosis import examine
from ..flags import HERE, as_json, optional
from ..stdout import strays_to_stderr
from ..terminal import console

COLOURS = {"ok": "green", "note": "yellow", "fail": "red"}


@click.command(epilog=HERE)
@optional("path")
@as_json
def doctor(path: str | None, as_json: bool) -> int:
    """Say what works on this machine, and what to do about the rest."""
    with strays_to_stderr():
        findings = examine(path or ".")
    is_ready = not any(finding.state == "fail" for finding in findings)
    if as_json:
        checks = [dataclasses.asdict(finding) for finding in findings]
        sys.stdout.write(json.dumps({"ready": is_ready, "checks": checks}) + "\n")
    else:
        for finding in findings:
            advice = f"\n{'':16}{finding.advice}" if finding.advice else ""
            text = harmless(f"{finding.name:<11}{finding.detail}{advice}")
            console().print(Text.assemble((f"{finding.state:<5}", COLOURS[finding.state]), text))
    return 0 if is_ready else 5
