// The address names the open run, so reload, Back and bookmarks all work.
window.devassist = {
  pages: 1,

  showing() {
    const stamp = (id) => document.querySelector(`#${id} [data-stamp]`)?.dataset.stamp ?? "";
    return {
      run: new URLSearchParams(location.search).get("run") ?? "",
      run_stamp: stamp("run"),
      list_stamp: stamp("past"),
      pages: this.pages,
    };
  },

  open(run) {
    const address = new URL(location);
    address.searchParams.set("run", run);
    history.pushState(null, "", address);
    const view = document.getElementById("run");
    const { top } = view.getBoundingClientRect();
    if (top < 0 || top > innerHeight / 2) view.scrollIntoView({ behavior: "smooth" });
  },

  use: (project) => sessionStorage.setItem("project", project),
  lastUsed: () => sessionStorage.getItem("project") ?? "",

  wireButtons(element, trigger) {
    element.addEventListener("click", (event) => {
      const button = event.target.closest("button[data-action]");
      // Not the second half of a double click: Undo appears where Apply was.
      if (button && event.detail < 2) trigger("click", { ...button.dataset });
    });
  },

  wireLinks(element, trigger) {
    element.addEventListener("click", (event) => {
      const control = event.target.closest("a, button");
      if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (control.dataset.run) this.open(control.dataset.run);
      else this.pages += 1;
      trigger("click");
    });
  },
};
