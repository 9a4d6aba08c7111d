// The browser keeps all state: the address names the open run, and sessionStorage holds the form.
// Whatever changes anything goes to the API. Gradio is asked only to draw.
window.devassist = (() => {
  const find = (selector) => document.querySelector(selector);
  const openRun = () => new URLSearchParams(location.search).get("run") ?? "";
  const draft = JSON.parse(sessionStorage.getItem("form"));
  const namesByLabel = new Map();
  const unfolded = new Map();
  let pages = 1;
  let redraw, refused, chosenProject, usedArrows, typedIn, sendingTo;

  // Gradio takes a refused key for a lost connection, and would try again for ever.
  const send = window.fetch;
  window.fetch = async (...request) => {
    const answer = await send(...request);
    document.body.classList.toggle("locked-out", answer.status === 401);
    return answer;
  };

  // Gives the answer, or else a `problem` in words.
  async function api(method, path, fields) {
    try {
      const headers = { "Content-Type": "application/json" };
      const answer = await fetch(`/api/v1${path}`, { method, headers, body: JSON.stringify(fields) });
      const said = await answer.json();
      return answer.ok ? said : { problem: said.detail[0].toUpperCase() + said.detail.slice(1) };
    } catch {
      return { problem: "The server did not answer. See whether it is still running." };
    }
  }

  // As the user sees it. Gradio's own values stand still while its connection is lost.
  function form() {
    const project = find("#project input").value;
    return {
      project: namesByLabel.get(project) ?? project,
      command: find("#command :checked").value,
      request: find("#request textarea").value,
      test: find("#test input").value,
    };
  }

  function open(run) {
    const address = new URL(location);
    address.searchParams.set("run", run);
    history.pushState(null, "", address);
    const { top } = find("#run").getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) find("#run").scrollIntoView({ behavior: "smooth" });
    redraw();
  }

  // On Enter, Gradio takes the first name that holds the typed text. On blur, it takes the text.
  function takeTypedProject(event) {
    if (!event.target.matches("#project input")) return;
    if (event.type !== "keydown") usedArrows = false;
    else if (["ArrowUp", "ArrowDown"].includes(event.key)) usedArrows = true;
    else if (event.key === "Enter" && !usedArrows) {
      event.stopPropagation();
      event.target.blur();
    }
  }
  for (const type of ["focusin", "input", "keydown"]) addEventListener(type, takeTypedProject, true);

  const shownRun = () => find("#run article")?.dataset.run;
  const shownStamp = () => find("#run article")?.dataset.stamp;
  const keyOf = (details) => `${shownRun()} ${details.querySelector("summary code")?.textContent}`;

  const messageKey = (run) => `message ${run}`;

  // Each drawing of the run wipes what the user folded or typed, and what they were told.
  function putBack() {
    for (const details of document.querySelectorAll("#run details")) {
      details.toggleAttribute("open", unfolded.get(keyOf(details)) ?? details.open);
    }
    const box = find("#message");
    if (box) {
      const typed = sessionStorage.getItem(messageKey(shownRun())) ?? "";
      if (box.value !== typed) box.value = typed;
      const wasWiped = typedIn?.run === shownRun() && !typedIn.box.isConnected;
      if (wasWiped && document.activeElement === document.body) box.focus({ preventScroll: true });
      box.readOnly = box.form.querySelector("button").disabled = sendingTo === shownRun();
    }
    // A refusal is of the state that it met. Once that has changed, the drawing says what holds.
    if (refused?.stamp !== shownStamp()) refused = undefined;
    for (const place of [".refusal", ".problem"]) {
      const notice = find(`#run ${place}`);
      const problem = (refused?.place === place && refused.problem) || "";
      if (notice && notice.textContent !== problem) notice.textContent = problem;
    }
  }

  async function sendMessage() {
    const [run, stamp, message] = [shownRun(), shownStamp(), find("#message").value.trim()];
    if (!message || sendingTo) return;
    [sendingTo, refused] = [run, undefined];
    putBack();
    const { problem } = await api("POST", `/runs/${run}/messages`, { message });
    if (!problem) sessionStorage.removeItem(messageKey(run));
    [sendingTo, typedIn, refused] = [undefined, undefined, { stamp, problem, place: ".problem" }];
    putBack();
    redraw();
  }

  async function act(button) {
    // Or a second Enter would press Undo, which appears where Apply was.
    button.closest("[tabindex]").focus({ preventScroll: true });
    const [run, stamp] = [shownRun(), shownStamp()];
    const { problem } = await api("POST", `/runs/${run}/${button.dataset.action}`);
    refused = { stamp, problem, place: ".refusal" };
    putBack();
    redraw();
  }

  // A plain link would be followed without the key.
  async function download(link) {
    const answer = await fetch(link.href);
    if (!answer.ok) return;
    const href = URL.createObjectURL(await answer.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  return {
    showing() {
      const stamp = (id) => find(`#${id} [data-stamp]`)?.dataset.stamp ?? "";
      return { run: openRun(), run_stamp: stamp("run"), list_stamp: stamp("past"), pages };
    },

    restoreForm() {
      const keep = () => sessionStorage.setItem("form", JSON.stringify(form()));
      for (const type of ["pagehide", "visibilitychange"]) addEventListener(type, keep);
      const { project, command, request, test } = draft ?? form();
      chosenProject = project;
      return [project, command, request, test];
    },

    async listProjects(rootLabel) {
      const { projects = [] } = await api("GET", "/projects");
      for (const { project } of projects) namesByLabel.set(project === "." ? rootLabel : project, project);
      const update = { __type__: "update", choices: [...namesByLabel] };
      if (!draft && !form().project) update.value = chosenProject = projects[0]?.project ?? "";
      return update;
    },

    // A test command belongs to the project that it was typed for.
    testFor(project, test) {
      const isSame = project === chosenProject;
      chosenProject = project;
      return isSame ? test : "";
    },

    async start() {
      const [button, notice, newRun] = [find("#start"), find("#refusal p"), form()];
      notice.textContent = newRun.project ? "" : "Pick a project, or type a folder's path.";
      if (!newRun.project || button.disabled) return;
      Object.assign(button, { disabled: true, textContent: "Starting…" });
      const { run, problem } = await api("POST", "/runs", { ...newRun, test: newRun.test.trim() || null });
      Object.assign(button, { disabled: false, textContent: "Start" });
      if (problem) notice.textContent = problem;
      else open(run);
    },

    wireRun(element) {
      const changes = { subtree: true, childList: true, attributeFilter: ["open", "data-stamp"] };
      new MutationObserver(putBack).observe(element, changes);
      element.addEventListener("input", ({ target }) => {
        sessionStorage.setItem(messageKey(shownRun()), target.value);
        typedIn = { run: shownRun(), box: target };
      });
      element.addEventListener("keydown", (event) => {
        const isSend = event.key === "Enter" && (event.ctrlKey || event.metaKey);
        if (isSend && event.target.matches("#message")) sendMessage();
      });
      element.addEventListener("submit", (event) => {
        event.preventDefault();
        sendMessage();
      });
      element.addEventListener("click", (event) => {
        const details = event.target.closest("summary")?.parentElement;
        if (details) unfolded.set(keyOf(details), !details.open);
        const link = event.target.closest("a[download]");
        if (link) {
          event.preventDefault();
          download(link);
        }
        const button = event.target.closest("button[data-action]");
        if (button && event.detail < 2) act(button); // Not the second half of a double click.
      });
    },

    wireList(element, trigger) {
      redraw = () => trigger("click");
      element.addEventListener("click", (event) => {
        const control = event.target.closest("a, button");
        if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        if (control.dataset.run) return open(control.dataset.run);
        pages += 1;
        redraw();
      });
    },
  };
})();
