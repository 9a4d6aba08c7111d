"""What the page's controls do. The browser keeps all state, so a reload loses nothing."""

import asyncio
from typing import Any

import gradio as gr
from pydantic import BaseModel, Field

from ..gateway import Gateway
from ..refusal import Refusal
from ..schema import new_run_of
from .views import Views

RUNS_AT_A_TIME = 12


class Showing(BaseModel):
    """What the browser says is on it; see `showing` in page.js."""

    run: str = ""
    run_stamp: str = ""
    list_stamp: str = ""
    pages: int = Field(1, ge=1)


class Handlers:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self.views = gateway, Views(gateway)

    def projects(self, last_used: object) -> Any:
        root = self._gateway.root
        names = root.projects()
        choices = [(f"{root.folder.name} (the root)" if n == "." else n, n) for n in names]
        return gr.update(choices=choices, value=last_used if last_used in names else names[0])

    def refresh(self, said: object) -> tuple[Any, Any]:
        showing = Showing.model_validate(said)
        run = self.views.run(showing.run, showing.run_stamp)
        past = self.views.past_runs(showing.pages * RUNS_AT_A_TIME, showing.run, showing.list_stamp)
        return run or gr.skip(), past or gr.skip()

    async def start(
        self, project: object, command: object, request: object, test: object
    ) -> tuple[str, str]:
        """A notice, and the id of the new run."""
        try:
            test = str(test or "").strip() or None
            wish = new_run_of(project=project or ".", command=command, request=request, test=test)
            return "", (await self._gateway.launcher.start(wish)).id
        except Refusal as refusal:
            return self.views.notice(refusal.detail), ""

    async def act(self, click: gr.EventData) -> str | None:
        """The button names its own run, so what is applied is the patch that stood beside it."""
        records, run, notice = self._gateway.records, str(click.run), ""
        try:
            record = await asyncio.to_thread(records.find, run)
            match click.action:
                case "cancel":
                    await self._gateway.cancel(record)
                case "apply" | "apply_unproven":
                    unproven = click.action == "apply_unproven"
                    await asyncio.to_thread(records.apply, record, unproven=unproven)
                case "discard":
                    await asyncio.to_thread(records.discard, record)
                case "undo":
                    await asyncio.to_thread(records.undo, record)
        except Refusal as refusal:
            notice = refusal.detail
        return await asyncio.to_thread(self.views.run, run, notice=notice)
