"""The HTTP API. A route that is released here stays for ever."""

import asyncio
import json
from collections.abc import AsyncIterable
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.exceptions import HTTPException

from ..jobs.errors import Refusal
from ..jobs.event_stream import follow
from ..jobs.launcher import JobState
from ..jobs.schema import FollowUp, NewRun, Run
from ..jobs.service import JobService
from ..journal.run_record import RunRecord
from ..result import Result
from ..util.text import one_line
from .errors import response_for
from .schema import Problem, Project, ProjectList, RunList, invalid

PREFIX, OPENAPI = "/api/v1", "/openapi.json"
# Only for the description: the middleware has checked the token before any route runs.
BEARER = HTTPBearer(auto_error=False, description="DEVASSIST_TOKEN, or the one that was printed.")


def _problems(meanings: dict[int | str, str]) -> dict[int | str, dict[str, Any]]:
    schema = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {code: {"description": text, "content": schema} for code, text in meanings.items()}


async def _service(request: Request) -> JobService:
    service: JobService = request.app.state.service
    return service


Here = Annotated[JobService, Depends(_service)]


def _record(run: str, service: Here) -> RunRecord:
    return service.runs.find(run)


Record = Annotated[RunRecord, Depends(_record)]
router = APIRouter(
    prefix=PREFIX,
    dependencies=[Depends(BEARER)],
    responses=_problems({"4XX": "Refused. `reason` names the cause."}),
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/projects")
def list_projects(service: Here) -> ProjectList:
    """The folders under the root that look like projects. A run may name any other, too."""
    return ProjectList(projects=[Project(project=name) for name in service.root.projects()])


@router.post(
    "/runs",
    status_code=202,
    responses={
        429: {"model": Problem, "description": "`too_many_runs`: past `--parallel`."},
        **_problems({403: "`outside_root` or `not_allowed`.", 503: "`cannot_start`, `stopping`."}),
    },
)
async def start_run(new_run: NewRun, service: Here, response: Response) -> Run:
    """Answers once the run has begun. The project does not change until the patch is applied."""
    record = await service.launcher.start(new_run)
    response.headers["Location"] = f"{PREFIX}/runs/{record.id}"
    return await asyncio.to_thread(service.runs.describe, record)


@router.get("/runs")
def list_runs(service: Here, limit: Annotated[int, Query(ge=1)] = 50) -> RunList:
    """Latest first, with those that were started from a shell."""
    return RunList(runs=list(map(service.runs.checked, service.runs.latest(limit))))


@router.get("/runs/{run}")
def get_run(record: Record, service: Here) -> Run:
    """Its status, and what became of its patch."""
    return service.runs.describe(record)


@router.post(
    "/runs/{run}/messages",
    status_code=202,
    responses=_problems(
        {
            403: "`not_allowed`: the run has commands of its own, and the server no sandbox.",
            409: "`still_running`, or `conflict` if a file of its applied patch was edited.",
            429: "`too_many_runs`: past `--parallel`.",
            503: "`cannot_start`, `stopping`.",
        }
    ),
)
async def send_message(follow_up: FollowUp, record: Record, service: Here) -> Run:
    """Goes on with a run that has ended, under the server's settings. Answers once it has begun."""
    await service.launcher.follow_up(record, follow_up)
    return await asyncio.to_thread(service.runs.describe, record)


@router.get("/runs/{run}/events", response_class=EventSourceResponse)
async def stream_events(
    record: Record, service: Here, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> AsyncIterable[ServerSentEvent]:
    """The journal's events, from the start or after `Last-Event-ID`. It ends with the run."""
    async for number, event in follow(service, record, last_event_id):
        name = one_line(str(event["type"]), 100)
        yield ServerSentEvent(id=str(number), event=name, raw_data=json.dumps(event))


@router.get(
    "/runs/{run}/result",
    response_model=Result,
    responses=_problems({409: "`still_running`, or `no_result` if it was killed."}),
)
def get_result(record: Record, service: Here) -> Response:
    """What `--json` prints. It is as the run ended: a later apply does not change `applied`."""
    # Not by pydantic, which refuses text that was not UTF-8, such as a test's name.
    text = json.dumps(service.runs.result(record).to_dict())
    return Response(text, media_type="application/json")


@router.get(
    "/runs/{run}/patch",
    response_class=Response,
    responses={
        200: {"content": {"text/x-diff": {"schema": {"type": "string", "format": "binary"}}}},
        **_problems({404: "`no_such_run` or `no_patch`.", 409: "`still_running`."}),
    },
)
def get_patch(record: Record, service: Here) -> Response:
    """The exact bytes for `git apply`, with paths from the repository's root."""
    saved_as = f'attachment; filename="{record.id}.patch"'
    headers = {"Content-Type": "text/x-diff", "Content-Disposition": saved_as}
    return Response(service.runs.diff(record), headers=headers)


@router.post("/runs/{run}/cancel", responses=_problems({409: "Another process started it."}))
async def cancel_run(record: Record, service: Here) -> Run:
    """Answers once the run has stopped. One that has already ended is left as it is."""
    if (await asyncio.to_thread(service.runs.view, record)).job_state is JobState.ELSEWHERE:
        raise Refusal("not_possible", "This server did not start the run; stop it there.")
    await service.launcher.interrupt(record.id)
    return await asyncio.to_thread(service.runs.describe, record)


@router.post(
    "/runs/{run}/apply", responses=_problems({409: "`unproven`, `conflict` or `still_running`."})
)
def apply_patch(
    record: Record,
    service: Here,
    unproven: Annotated[bool, Query(description="Take it even if no test proves it.")] = False,
) -> Run:
    """Changes the project: all files or none."""
    service.runs.apply(record, unproven=unproven)
    return service.runs.describe(record)


@router.post("/runs/{run}/discard", responses=_problems({409: "It is applied, or still running."}))
def discard_patch(record: Record, service: Here) -> Run:
    """Marks the patch as turned down. It is kept, and can still be applied."""
    service.runs.discard(record)
    return service.runs.describe(record)


@router.post("/runs/{run}/undo", responses=_problems({409: "`conflict`, or it is not applied."}))
def undo_patch(record: Record, service: Here) -> Run:
    """Takes an applied patch out again: all files or none."""
    service.runs.undo(record)
    return service.runs.describe(record)


def api_of(service: JobService) -> FastAPI:
    """Build the FastAPI app of the HTTP API."""
    api = FastAPI(
        title="DevAssist",
        summary="Repairs a bug in a sandbox and proves the fix with your own tests.",
        version=version("devassist-agent"),
        openapi_url=OPENAPI,
        docs_url=None,  # Both of FastAPI's pages load scripts from another host.
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((Refusal, RequestValidationError, HTTPException), _refuse),
    )
    api.state.service = service
    api.include_router(router)
    return api


async def _refuse(request: Request, error: Exception) -> Response:
    """Answer a refusal, or one of FastAPI's own errors, with a `Problem`."""
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = first["loc"][1:] if first["type"] != "json_invalid" else ()
        hint = "" if place else "; send a JSON object, as application/json"
        body = FollowUp if "run" in request.path_params else NewRun
        error = invalid(place or ("body",), first["msg"] + hint, first["type"], body.model_fields)
    elif isinstance(error, HTTPException) and error.status_code in (404, 405):
        refusal = Refusal("no_such_route", f"{error.detail}. See {OPENAPI}.")
        return response_for(refusal, error.status_code)
    elif isinstance(error, HTTPException):
        error = invalid(("body",), "it is not UTF-8 JSON, or is nested too deeply", "json_invalid")
    assert isinstance(error, Refusal)
    return response_for(error)
