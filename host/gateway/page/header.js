// The part of the header that says whose page this is, and for which project.

import { leave } from "./api.js";
import { fill, h, redraw } from "./dom.js";
import { chooseProject, mayCancelCalls, recall } from "./session.js";
import { state } from "./state.js";

export function visitorBar() {
  const [name, projects] = [h("strong"), h("select", { ariaLabel: "Project", hidden: true })];
  const signOut = h("button", { type: "button", onclick: () => mayCancelCalls() && leave() }, "Sign out");
  const element = h("div", { className: "visitor", hidden: true }, projects, h("span", {}, name), signOut);
  projects.onchange = () => {
    chooseProject(projects.value || null);
    projects.value = recall("project") ?? "";
  };
  return {
    element,
    update() {
      const chosen = recall("project") ?? "";
      const folders = [...new Set([...state.projects, chosen])].filter(Boolean).sort();
      redraw(projects, folders, () => [
        new Option("No project", ""),
        ...folders.map((folder) => new Option(folder, folder, false, folder === chosen)),
      ]);
      projects.hidden = folders.length === 0;
      fill(name, state.person ?? "owner");
      element.hidden = false;
    },
  };
}
