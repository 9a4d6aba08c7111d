"""The one call that the page makes of Gradio: to draw again what has changed."""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from ...jobs.errors import Refusal


class Showing(BaseModel):
    """What the browser says is on it; see `showing` in page.js."""

    run: str = ""
    run_stamp: str = ""
    list_stamp: str = ""
    pages: int = Field(1, ge=1)


class Call(BaseModel):
    fn_index: Literal[0]
    data: tuple[Showing]


def checked(call: bytes) -> bytes:
    """Validate the page's call, and return it with only the fields that we know.

    Gradio copies or downloads any value that is shaped like a file, and answers a wrong call with a
    traceback.
    """
    try:
        return Call.model_validate_json(call).model_dump_json().encode()
    except ValidationError:
        raise Refusal("invalid_request", "The page makes no such call. Reload it.") from None
