"""The page's controls, and how they are wired."""

import json
from importlib import resources
from typing import Any

import gradio as gr
from fastapi import FastAPI

from ..gateway import Gateway
from .handlers import Handlers

POLL_SECONDS = 0.6
COMMANDS = [("Fix a bug", "fix"), ("Ask", "ask"), ("Do a task", "run")]
PROMPTS = {
    "fix": ("Describe the bug", "3 + 7 * 2 gives 20. Or leave this empty, to fix failing tests."),
    "ask": ("Your question", "How does it render results?"),
    "run": ("The task", "Add a --version flag"),
}
# No queue, so no stream to hold open. The handlers check their inputs, as the API does.
DIRECT: dict[str, Any] = {
    "queue": False,
    "preprocess": False,
    "show_progress": "hidden",
    "api_visibility": "private",
}
SHOWING = "() => [devassist.showing()]"


def page_of(gateway: Gateway) -> FastAPI:
    files = resources.files(__package__) / "templates"
    theme = gr.themes.Base(
        primary_hue="blue",
        neutral_hue="slate",
        font=[gr.themes.Font(name) for name in ("system-ui", "sans-serif")],
        font_mono=[gr.themes.Font(name) for name in ("ui-monospace", "monospace")],
    ).set(
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        input_placeholder_color="*neutral_500",
        input_placeholder_color_dark="*neutral_400",
    )
    # Each is said outright, or a GRADIO_ variable could turn it on.
    app: FastAPI = gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        _blocks(Handlers(gateway)),
        path="/",
        theme=theme,
        css=(files / "page.css").read_text("utf-8"),
        head=f"<script>{(files / 'page.js').read_text('utf-8')}</script>",
        favicon_path=str(files / "icon.svg"),
        footer_links=[],
        show_error=False,
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        pwa=False,
    )
    return app


def _blocks(handlers: Handlers) -> gr.Blocks:
    blocks = gr.Blocks(title="DevAssist", analytics_enabled=False, fill_width=True)
    with blocks:
        _html("heading", handlers.views.heading())
        with gr.Row(elem_id="columns"):
            with gr.Column(elem_id="form"):
                project = gr.Dropdown(label="Project", allow_custom_value=True, interactive=True)
                command = gr.Radio(COMMANDS, value="fix", label="What to do", show_label=False)
                request = gr.Textbox(lines=3, max_lines=12, **_prompt("fix"))
                with gr.Accordion("Test command", open=False):
                    test = gr.Textbox(
                        label="Test command", placeholder="pytest or unittest", container=False
                    )
                start = gr.Button("Start", variant="primary")
                notice = _html("refusal")
            run = _html("run", script="devassist.wireButtons(element, trigger)")
            past = _html("past", script="devassist.wireLinks(element, trigger)")
        carried, started = gr.JSON(visible=False), gr.Textbox(visible=False)
        timer = gr.Timer(POLL_SECONDS)

        refresh = {"fn": handlers.refresh, "inputs": carried, "outputs": [run, past], **DIRECT}
        gr.on([blocks.load, timer.tick], js=SHOWING, **refresh)
        past.click(js=SHOWING, trigger_mode="always_last", **refresh)
        blocks.load(
            handlers.projects, carried, project, js="() => [devassist.lastUsed()]", **DIRECT
        )
        project.input(None, project, js="name => { devassist.use(name) }")
        prompts = json.dumps({name: gr.update(**_prompt(name)) for name in PROMPTS})
        command.change(None, command, request, js=f"name => ({prompts})[name]")
        run.click(handlers.act, None, run, **DIRECT)
        (
            start.click(None, None, start, js=_button("Starting…", interactive=False))
            .then(handlers.start, [project, command, request, test], [notice, started], **DIRECT)
            .then(None, started, js="run => { if (run) devassist.open(run) }")
            .then(js=SHOWING, **refresh)
            .then(None, None, start, js=_button("Start", interactive=True))
        )
    return blocks


def _html(name: str, value: str = "", script: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=name, apply_default_css=False, js_on_load=script)


def _prompt(command: str) -> dict[str, Any]:
    label, placeholder = PROMPTS[command]
    return {"label": label, "placeholder": placeholder}


def _button(text: str, *, interactive: bool) -> str:
    return f"() => ({json.dumps(gr.update(value=text, interactive=interactive))})"
