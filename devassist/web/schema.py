"""The API's own answers, beside those of `jobs.schema`. A released field stays for ever."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from ..jobs.errors import Refusal
from ..jobs.schema import Run


class RunList(BaseModel):
    """Runs, latest first."""

    runs: list[Run]


class Project(BaseModel):
    """A folder that looks like a project."""

    project: str = Field(description="Relative to the server's root, which is `.`.")


class ProjectList(BaseModel):
    """The projects under the root."""

    projects: list[Project]


class Problem(BaseModel):
    """Why a request was refused."""

    reason: str = Field(description="For a program, such as `outside_root` or `conflict`.")
    detail: str = Field(description="For a person. The wording may change.")


def invalid(
    place: tuple[object, ...], message: str, kind: str, fields: Iterable[str] = ()
) -> Refusal:
    """The refusal for one of pydantic's errors.

    It never quotes the value, which may be anything.
    """
    name = ".".join(str(part)[:100] for part in place)
    if kind == "extra_forbidden":
        message = f"a client may set only {', '.join(fields)}"
    return Refusal("invalid_request", f"{name}: {message}.")
