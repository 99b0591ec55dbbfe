// The address's fragment says what is shown: #job=FILE&run=N, #edit=FILE, #new, or else the list of jobs.

import { h } from "../shell/dom.js";
import { showForm } from "./form.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";

export function mount(root) {
  let leaving, mayLeave, shown;
  const route = async () => {
    if (location.hash === shown) return;
    if (mayLeave && !(await mayLeave())) {
      location.hash = shown;
      return;
    }
    leaving?.abort();
    leaving = new AbortController();
    const place = new URLSearchParams(location.hash.slice(1));
    const screen = { page: h(".page"), signal: leaving.signal, guard: (ask) => (mayLeave = ask) };
    [shown, mayLeave] = [location.hash, null];
    root.replaceChildren(screen.page);
    if (place.has("job")) await showJob(screen, place.get("job"), Number(place.get("run")) || null);
    else if (place.has("edit") || place.has("new")) await showForm(screen, place.get("edit"));
    else await showJobs(screen);
    if (document.activeElement === document.body) screen.page.querySelector("h1")?.focus();
  };
  addEventListener("hashchange", route);
  return route();
}
