"""What the API takes and gives. A field that is released here stays for ever."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from ..session.start import MAX_REQUEST_CHARACTERS
from ..settings.schema import MAX_TURNS
from ..settings.validation import LARGEST_NUMBER
from .errors import Refusal

Line = Annotated[str, Field(min_length=1, max_length=4096)]
# A folder's name may begin or end with a space.
Folder = Annotated[Line, StringConstraints(strip_whitespace=False)]


class NewRun(BaseModel):
    """A limit can only lower the server's: of the two, the smaller holds."""

    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        str_strip_whitespace=True,
        json_schema_extra={"examples": [{"project": ".", "request": "3 + 7 * 2 gives 20"}]},
    )

    project: Folder = Field(".", description="A folder under the server's root, relative to it.")
    command: Literal["fix", "ask", "run"] = "fix"
    request: str | None = Field(
        None,
        max_length=MAX_REQUEST_CHARACTERS,
        description="The bug, question or task. Only `fix` can do without.",
    )
    test: Line | None = Field(None, description="A shell command that runs the tests.")
    target: list[Line] = Field([], description="For `fix`: only these tests must turn green.")
    max_iterations: int | None = Field(None, ge=1, le=MAX_TURNS)
    max_cost: float | None = Field(None, gt=0, le=LARGEST_NUMBER, description="In US dollars.")
    max_tokens: int | None = Field(None, ge=1, le=LARGEST_NUMBER)
    max_seconds: float | None = Field(None, gt=0, le=LARGEST_NUMBER)


class Run(BaseModel):
    run: str = Field(description="Its id.")
    status: str = Field(description="`running`, a result's status, `killed` or `unreadable`.")
    started: float | None = Field(description="In seconds since 1970.")
    command: str | None
    project: str | None = Field(description="Relative to the server's root.")
    request: str | None
    patch: str | None = Field(
        description="`waiting`, `applied`, `undone` or `discarded`, by the files as they are; null"
        " if there is none."
    )
    proven: bool = Field(
        description="Whether the project's tests prove the patch. It is false once the project has"
        " changed; for an applied patch, if it had changed by then."
    )


class RunList(BaseModel):
    runs: list[Run]


class Project(BaseModel):
    project: str = Field(description="Relative to the server's root, which is `.`.")


class ProjectList(BaseModel):
    projects: list[Project]


class Problem(BaseModel):
    reason: str = Field(description="For a program, such as `outside_root` or `conflict`.")
    detail: str = Field(description="For a person. The wording may change.")


def invalid(place: tuple[object, ...], message: str, kind: str) -> Refusal:
    """From one of pydantic's errors. It never quotes the value, which may be anything."""
    name = ".".join(str(part)[:100] for part in place)
    if kind == "extra_forbidden":
        message = f"a client may set only {', '.join(NewRun.model_fields)}"
    return Refusal(422, "invalid_request", f"{name}: {message}.")
