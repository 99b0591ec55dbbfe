// A run's tuples, and what became of one. A failed page is a stranger's, and is shown only in the Studio's frame or as text.

import { api } from "../shell/api.js";
import { figures, number, pager, show } from "../shell/boards.js";
import { fill, h } from "../shell/dom.js";
import { badge, button, choice, dialog, empty, failed, field, load, loading, notice, tabs, toast } from "../shell/widgets.js";
import { Frame } from "../studio/frame.js";
import { duration, TONES, when, worded } from "./parts.js";

const FILTERS = [["", "All tuples"], ["failure error", "Not successful"], ["failure", "Failures"], ["error", "Errors"], ["success", "Successes"], ["waiting running", "Not done"]];
const stateBadge = (state) => badge(state, TONES[state]);
const inputs = (tuple) => Object.entries(tuple.inputs).map(([name, value]) => h("span.input", h("small", name), " ", value));

export function tupleList(file) {
  let run, turn = 0, starts = [0];
  const restart = () => turnTo([0]);
  const state = choice(FILTERS, { "aria-label": "State", onchange: restart });
  const source = choice([], { "aria-label": "Source", onchange: restart });
  const list = h("div", loading());

  function turnTo(pages) {
    starts = pages;
    return update(run);
  }

  async function update(latest) {
    if (latest.id !== run?.id) {
      fill(source, h("option", { value: "" }, "All sources"), latest.sources.map((tally) => h("option", { value: tally.source }, tally.source)));
      [source.hidden, starts] = [latest.sources.length < 2, [0]];
    }
    run = latest;
    const own = ++turn;
    const query = { file, run: run.id, states: state.value.split(" ").filter(Boolean), source: source.value || null, after: starts.at(-1) };
    const answer = await api("tuples", query).catch((error) => ({ message: error.message }));
    if (own === turn) show(list, [answer, query], () => (answer.message ? failed(answer, restart) : rows(answer)));
  }

  function rows({ tuples, more }) {
    const previous = starts.length > 1 && (() => turnTo(starts.slice(0, -1)));
    if (!tuples.length) return [empty("No such tuples", state.value ? "None of this run’s tuples is in this state." : "This run has none, or they are no longer kept."), previous && pager("", previous)];
    return [
      figures(["Tuple", "Source", "Inputs", "State", "Problem", "#Attempts", "#Time"], tuples.map((tuple) => {
        const last = tuple.attempts.at(-1);
        return [
          button(`Tuple ${tuple.number}`, () => inspect(file, run.id, tuple), { kind: "link nowrap", "data-key": `tuple ${tuple.number}` }),
          tuple.source, inputs(tuple), stateBadge(tuple.state), h(".problem", worded(last?.problem)),
          number(tuple.attempts.length), last && h("span.nowrap", duration(last.seconds))];
      })),
      pager(`Tuples ${number(tuples[0].number)} to ${number(tuples.at(-1).number)}`, previous, more && (() => turnTo([...starts, tuples.at(-1).number])))];
  }

  return { element: h("div", h(".tools", state, source), list), update };
}

async function inspect(file, run, listed) {
  // The list may be a moment behind the run.
  const fresh = await api("tuples", { file, run, after: listed.number - 1 }).catch(() => ({ tuples: [] }));
  const tuple = fresh.tuples.find((one) => one.number === listed.number) ?? listed;
  const place = { file, run, number: tuple.number };
  const problem = tuple.attempts.at(-1)?.problem;
  const page = h(".stack");
  const attempts = figures(["Attempt", "Status", "Started", "#Time", "#Loads", "Worker", "Version", "Problem"], tuple.attempts.map((one) => [
    String(one.attempt), h(".row", stateBadge(one.status), one.recovered && badge("recovered", "accent")), h("span.nowrap", when(one.started)),
    h("span.nowrap", duration(one.seconds)), number(one.loads), one.worker, h("code", one.version), one.problem === problem ? problem && h("span.soft", "as above") : h(".problem", worded(one.problem))]));
  dialog(`Tuple ${tuple.number} of ${tuple.source}`, [
    h(".row.wrap", stateBadge(tuple.state), inputs(tuple)),
    problem && notice(TONES[tuple.state] ?? "warn", worded(problem)),
    tuple.attempts.length ? attempts : h("p.soft", "It has not been tried yet."),
    page], [], { wide: true });
  if (tuple.has_page) load(page, async () => failedPage(await api("failed_page", place), place, tuple.source));
  else if (problem) fill(page, h("p.soft", "No page was kept: the site sent none, or this run has its fill of them."));
}

function framed({ nodes, quirks }) {
  const iframe = h("iframe.failed", { title: "The page that failed", sandbox: "allow-same-origin", src: `/studio/frame${quirks ? "?quirks" : ""}` });
  iframe.addEventListener("load", () => {
    const { document } = new Frame(iframe, nodes);
    for (const type of ["click", "auxclick"]) document.addEventListener(type, (event) => event.preventDefault(), true);
    document.addEventListener("keydown", ({ key }) => key === "Escape" && iframe.closest("dialog").close());
  }, { once: true });
  return iframe;
}

function failedPage({ url, tree, markup, is_cut: isCut }, place, source) {
  const { bar, panels } = tabs({
    ...(tree && { Page: h("div", framed(tree)) }),
    Markup: h("div", h("pre.scroll.text", { tabindex: 0 }, markup || "It is empty, or is not text.")),
  });
  const save = () => {
    const name = h("input", { value: `failed/${source}-${place.run}-${place.number}.html` });
    const run = async () => toast(`Saved ${await api("save_failed_page", { ...place, name: name.value })}`);
    dialog("Save the page", field("File", name, "Open it in the Studio with its wrapper, to ask why, or to repair the wrapper."),
      [{ label: "Cancel" }, { label: "Save", kind: "primary", run }]);
    name.focus();
  };
  return [
    h(".row", h("h3.nowrap", "The page that failed"), h("code.soft.grow.clip", { title: url }, url), isCut && badge("cut short"), button("Save the page", save, { icon: "file" })),
    h(".card.sheet", bar, panels)];
}
