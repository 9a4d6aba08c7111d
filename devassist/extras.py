"""The optional extras that whole commands need."""

from importlib.util import find_spec

from .errors import UsageError

MODULES = {"temporal": ("temporalio",), "web": ("fastapi", "gradio", "uvicorn")}


def need_extra(extra: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise UsageError(
            f"this needs the {extra} extra: in DevAssist's clone, run pip install '.[{extra}]'"
        )
