// The live output. A value leads to its place on the page, and a gap to the reason for it.

import { api } from "../shell/api.js";
import { counted, fill, h } from "../shell/dom.js";
import { badge, button, empty, failed, notice } from "../shell/widgets.js";
import { ask } from "./gestures.js";
import { isAt } from "./nodes.js";
import { onValueChosen, recordsView } from "./records.js";
import { tone } from "./session.js";
import { inkOf, patterns, set, state, watch, work } from "./state.js";

const MAX_PROBLEMS = 3;
/** The replies of a thread have the fields of the record above them, so there the last key decides. */
function patternAt(path) {
  const keys = path.replace(/\[\d+]/g, "");
  return (patterns().find((one) => one.keys === keys) ?? patterns().findLast(({ key }) => key === keys.split(".").at(-1)))?.name;
}

/** Gives the panel, and its tools for the dock's header. */
export function outputPanel() {
  const [panel, status] = [h(".panel"), h("span.row", { role: "status" })];
  let isJson = false;
  const json = button("JSON", () => {
    json.ariaPressed = isJson = !isJson;
    draw();
  }, { kind: "quiet", "aria-pressed": false });
  const draw = () => {
    const { view, run } = state;
    const isStale = Boolean(view && !run.view);
    panel.classList.toggle("stale", isStale);
    fill(status, patterns().length > 0 && (isStale ? badge("The source has errors", "bad") : [
      view.recovered && badge("recovered", "warn"), badge(view.status, tone(view.status))]));
    if (run?.failure) return fill(panel, failed(new Error(run.failure)));
    if (!view && run?.diagnostics.some((one) => one.severity === "error")) return fill(panel, empty("The source has errors", "They are listed below it."));
    if (!patterns().length) return fill(panel, empty("No output yet", "Records appear here as you name values, or pick a template."));
    fill(panel, links(view), problems(view.problems), isJson ? h("pre.json", JSON.stringify(view.data, null, 2)) : recordsView(view.data));
    light(panel);
  };
  watch("run view", draw);
  watch("pick active", () => light(panel));
  onValueChosen(panel, (path) => {
    const mark = state.view.places[path];
    if (mark) set({ pick: { node: mark.node, attribute: mark.attribute }, active: patternAt(path) ?? state.active });
    else ask({ target: path });
  });
  panel.addEventListener("mouseover", ({ target }) => set({ hover: state.view?.places[target.dataset.path] ?? null }));
  panel.addEventListener("mouseleave", () => set({ hover: null }));
  return { panel, tools: h(".row", status, json) };
}

/** Nothing is fetched while the user types or points, but only when they ask. */
function links({ pages, unfollowed, problems }) {
  const follow = async () => {
    await api("follow", { work: work() });
    set({ revision: state.revision + 1 });
  };
  const hasFailed = problems.some(({ message }) => message.startsWith("cannot load"));
  return (pages > 1 || unfollowed > 0 || hasFailed) && h(".row.links", { role: "group", "aria-label": "Links" },
    h("small.grow", `From ${counted(pages, "page")}`, unfollowed > 0 && `, with ${counted(unfollowed, "link")} still to follow`),
    (unfollowed > 0 || hasFailed) && button("Follow links", follow, { kind: "quiet", icon: "globe" }));
}

function problems(all) {
  const line = ({ field, message }) => h(".row", h("span.clip", field && h("code", `${field}: `), message),
    field && button("Why?", () => ask({ target: field }), { kind: "quiet link" }));
  return all.length > 0 && notice("warn", all.slice(0, MAX_PROBLEMS).map(line), all.length > MAX_PROBLEMS && h("small", `and ${all.length - MAX_PROBLEMS} more`));
}

function light(panel) {
  const { pick, view, active } = state;
  for (const heading of panel.querySelectorAll("[data-key]")) {
    const name = patternAt(heading.dataset.key);
    heading.style.setProperty("--ink", inkOf(name)["--ink"]);
    heading.classList.toggle("lit", name === active);
  }
  for (const cell of panel.querySelectorAll("[data-path]")) {
    const mark = pick && view?.places[cell.dataset.path];
    cell.classList.toggle("picked", Boolean(mark && isAt(mark, pick.node)));
  }
  panel.querySelector(".picked")?.scrollIntoView({ block: "nearest" });
}
