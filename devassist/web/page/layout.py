"""The page's controls, and how they are wired."""

import json
from importlib import resources
from typing import Any

import gradio as gr
from fastapi import FastAPI

from ...jobs.service import JobService
from ...report.page import style_sheet
from ...util.text import well_formed
from .calls import Showing
from .views import Views

POLL_SECONDS = 0.6
COMMANDS = [("Fix a bug", "fix"), ("Ask", "ask"), ("Do a task", "run")]
PROMPTS = {
    "fix": ("Describe the bug", "3 + 7 * 2 gives 20. Or leave this empty, to fix failing tests."),
    "ask": ("Your question", "How does it render results?"),
    "run": ("The task", "Add a --version flag"),
}
RUNS_AT_A_TIME = 12


def page_of(service: JobService) -> FastAPI:
    """Build the app that serves the Gradio page."""
    files = resources.files(__package__) / "templates"
    # With an id, so that it outranks Gradio's own rules.
    answer_style = style_sheet("answer.css").replace(".answer ", "#run .answer ")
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
        _blocks(Views(service), service.root.folder.name),
        path="/",
        theme=theme,
        css=(files / "page.css").read_text("utf-8") + answer_style,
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


def _blocks(views: Views, root_name: str) -> gr.Blocks:
    def redraw(said: object) -> tuple[Any, Any]:
        showing = Showing.model_validate(said)
        run = views.run(showing.run, showing.run_stamp)
        past = views.past_runs(showing.pages * RUNS_AT_A_TIME, showing.run, showing.list_stamp)
        return run or gr.skip(), past or gr.skip()

    blocks = gr.Blocks(title="DevAssist", analytics_enabled=False, fill_width=True)
    with blocks:
        _html("heading", views.heading())
        with gr.Row(elem_id="columns"):
            with gr.Column(elem_id="form"):
                project = gr.Dropdown(label="Project", allow_custom_value=True, elem_id="project")
                command = gr.Radio(
                    COMMANDS, value="fix", label="What to do", show_label=False, elem_id="command"
                )
                request = gr.Textbox(
                    lines=3, max_lines=12, interactive=True, elem_id="request", **_prompt("fix")
                )
                test = gr.Textbox(
                    label="Test command (optional)",
                    placeholder="What the project declares",
                    max_lines=1,
                    elem_id="test",
                )
                start = gr.Button("Start", variant="primary", elem_id="start")
                _html("refusal", '<p class="notice bad refusal" role="alert"></p>')
            run = _html("run", script="devassist.wireRun(element)")
            past = _html("past", script="devassist.wireList(element, trigger)")

        gr.on(  # First, since `Call` lets only that one through.
            [blocks.load, gr.Timer(POLL_SECONDS).tick, past.click],
            redraw,
            gr.JSON(visible=False),
            [run, past],
            js="() => [devassist.showing()]",
            trigger_mode="always_last",
            queue=False,  # So there is no stream to hold open.
            preprocess=False,
            show_progress="hidden",
            api_visibility="private",
        )
        root_label = json.dumps(f"{well_formed(root_name)} (the root)")
        blocks.load(
            None, None, [project, command, request, test], js="() => devassist.restoreForm()"
        )
        blocks.load(None, None, project, js=f"() => devassist.listProjects({root_label})")
        project.input(None, [project, test], test, js="(...form) => devassist.testFor(...form)")
        prompts = json.dumps({name: gr.update(**_prompt(name)) for name in PROMPTS})
        command.change(None, command, request, js=f"name => ({prompts})[name]")
        start.click(None, js="() => { devassist.start() }")
    return blocks


def _html(name: str, value: str = "", script: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=name, apply_default_css=False, js_on_load=script)


def _prompt(command: str) -> dict[str, Any]:
    label, placeholder = PROMPTS[command]
    return {"label": label, "placeholder": placeholder}
