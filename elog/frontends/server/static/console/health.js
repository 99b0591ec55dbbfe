// How each wrapper has done, run by run.

import { number } from "../shell/boards.js";
import { counted, h } from "../shell/dom.js";
import { badge } from "../shell/widgets.js";
import { address, duration, TONES, when } from "./parts.js";

const STATUSES = ["success", "failure", "error"];
const stack = (tally) =>
  STATUSES.map((status) => tally[status] > 0 && h("i", { class: TONES[status], style: { height: `${(100 * tally[status]) / tally.total}%` } }));
const told = (id, tally) =>
  `Run ${id}, ${when(tally.started)}: ${STATUSES.map((status) => `${number(tally[status])} ${status}`).join(", ")}` +
  (tally.recovered ? `, ${number(tally.recovered)} recovered` : "");

/** Small bars for runs, the oldest first. */
export const history = (runs) =>
  h(".history", { role: "img", "aria-label": `${runs.filter((run) => run.succeeded).length} of ${counted(runs.length, "run")} succeeded` },
    runs.map((run) => h("span.column", { title: told(run.id, run) }, stack(run))));

export function health(runs, wrappers, file) {
  const bySource = Map.groupBy(runs.toReversed().flatMap((run) => run.sources), (tally) => tally.source);
  const legend = h(".legend", STATUSES.map((status) => h("span", h("i", { class: TONES[status] }), status)),
    h("span", h("i.accent"), "recovered from a changed page"), h("span", "◆ a new version of the wrapper"));
  return [[...bySource].map(([source, tallies]) => wrapperHealth(source, tallies, wrappers[source], file)), h(".pager.row", legend)];
}

function wrapperHealth(source, tallies, wrapper, file) {
  const sum = (name) => tallies.reduce((total, tally) => total + tally[name], 0);
  const done = sum("success") + sum("failure") + sum("error");
  const bars = tallies.map((tally, at) => {
    const isNew = at > 0 && tally.version !== tallies[at - 1].version;
    const label = told(tally.run, tally) + (isNew ? `; new version ${tally.version}` : "");
    return h("a", { href: address({ job: file, run: tally.run }), title: label, "aria-label": label, "data-key": `${source} ${tally.run}` },
      h("span.column", { class: tally.recovered ? "recovered" : "" }, stack(tally)), h("small", isNew && "◆", tally.run));
  });
  return h(".health",
    h("div", h(".row.wrap", h("h2", source), verdict(tallies.findLast((tally) => tally.attempts))), h("small.line", wrapper),
      done > 0 && h("small.line", `${number((100 * sum("success")) / done, 1)}% success in ${counted(tallies.length, "run")} · ${duration(sum("seconds") / sum("attempts"))} a tuple`)),
    h(".bars.scroll", bars));
}

function verdict(last) {
  if (!last) return badge("not tried yet");
  if (last.failure + last.error) return last.success ? badge("some tuples fail", "warn") : badge("failing", "bad");
  return last.recovered ? badge("the site has changed", "accent") : badge("healthy", "good");
}
