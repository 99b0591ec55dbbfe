// One search: each source's state, the clusters and the hits, redrawn as the sources answer.

import { api } from "../shell/api.js";
import { number, pager, show } from "../shell/boards.js";
import { counted, fill, h } from "../shell/dom.js";
import { attempt, badge, button, choice, dialog, empty, field, loading, notice, toast } from "../shell/widgets.js";
import { hitView } from "./hits.js";

const TONES = { success: "good", partial: "warn", slow: "warn", error: "bad" };
const KINDS = { wrapper: "Site or API", table: "Database", folder: "Documents" };
const PROBLEMS_SHOWN = 2;

export async function showResults(body, asked, sources, signal) {
  const view = { cluster: null, sort: null, offset: 0 };
  const [states, clusters, bar, list] = [h(".tiles"), h("nav.card.clusters", { "aria-label": "Clusters" }), h(".bar"), h("div")];
  let id, step = -1, viewed = 0;

  const refresh = async (after) => {
    const turn = viewed;
    const results = await api("results", { id, after, ...view });
    if (signal.aborted || turn !== viewed || results.step < step) return false;
    step = results.step;
    const { reports, is_done: isDone } = results;
    show(states, reports, () => sources.filter(({ name }) => results.asked.includes(name))
      .map((source) => state(source, reports.find((report) => report.source === source.name))));
    show(clusters, [results.clusters, results.total, isDone, view.cluster], () => clusterList(results, view, change));
    show(bar, [results.count, results.fields, isDone, view], () => tools(results, id, asked, view, change));
    show(list, [results.hits, results.count, isDone, view], () => hitList(results, view, change));
    return isDone;
  };
  const change = (changes) => {
    Object.assign(view, { offset: 0 }, changes);
    viewed += 1;
    return attempt(() => refresh(-1));
  };

  fill(body, h(".card", loading("Searching…")));
  try {
    id = await api("start", asked);
    fill(body, states, h(".found", clusters, h(".card.sheet", bar, list)));
    while (!signal.aborted && !(await refresh(step)));
  } catch (error) {
    if (error.status === undefined) reportError(error);
    fill(body, notice("bad", error.message));
  }
}

function state({ name, kind }, report) {
  const problems = (report?.problems ?? []).map((problem) => h("small.problem", problem));
  const rest = problems.splice(PROBLEMS_SHOWN);
  const outcome = report?.status !== "skipped" && report && `${number(report.found)} found in ${number(report.seconds, 1)} s`;
  return h(".card.tile.source", { role: "group", "aria-label": name },
    h(".row", h("h2.grow.clip", name), report ? badge(report.status, TONES[report.status]) : badge("waiting", "accent")),
    h("small", [KINDS[kind], outcome].filter(Boolean).join(" · ")),
    problems, rest.length > 0 && h("details", h("summary", h("small", `${number(rest.length)} more`)), rest));
}

function clusterList({ clusters, total, is_done: isDone }, view, change) {
  const entry = (label, count, cluster) =>
    button([h("span.grow.clip", label), h("small", number(count))], () => change({ cluster }),
      { kind: "quiet", "aria-pressed": view.cluster === cluster, "data-key": `cluster ${cluster}` });
  return [h("h3", "Clusters"), entry("All hits", total, null),
    clusters.length > 1 && clusters.map(({ label, count }) => entry(label, count, label)),
    !isDone && h("small", "They come when all sources have answered.")];
}

function tools({ count, fields, is_done: isDone }, id, asked, view, change) {
  const orders = fields.filter((name) => !name.endsWith("_currency"))
    .flatMap((name) => [[name, `${name}, ascending`], [`-${name}`, `${name}, descending`]]);
  const onchange = ({ target }) => change({ sort: target.value || null });
  return [
    h("h2.grow", { role: "status" }, counted(count, "hit"), !isDone && " so far", view.cluster && ` in ${view.cluster}`),
    choice([["", "Best first"], ...orders], { value: view.sort ?? "", "aria-label": "Order", "data-key": "order", onchange }),
    button("Save query", () => save(id, asked), { icon: "tag", disabled: !isDone }),
    button("Export", () => download(id, view, count), { icon: "down", disabled: !isDone || !count })];
}

function hitList({ hits, count, words, hint, reports, page_size: size, is_done: isDone }, { offset }, change) {
  if (!hits.length && !isDone) return loading("Waiting for the sources…");
  if (!hits.length) {
    const isWhole = reports.every(({ status }) => status === "success");
    return empty("Nothing was found", hint ?? (isWhole ? "No source has a match." : "Not every source has answered in full, so there may be matches."));
  }
  const turn = (to) => async () => {
    await change({ offset: to });
    document.querySelector(".found").scrollIntoView();
  };
  return [h("ol.hits", hits.map((hit) => hitView(hit, words))),
    count > size && pager(`${number(offset + 1)} to ${number(offset + hits.length)} of ${number(count)}`,
      offset > 0 && turn(offset - size), offset + size < count && turn(offset + size))];
}

function download(id, { cluster, sort }, count) {
  const problem = h("div");
  const chosen = new URLSearchParams(Object.entries({ cluster, sort }).filter(([, value]) => value));
  const take = async (format) => {
    const response = await fetch(`/search/hits/${id}.${format}?${chosen}`);
    if (!response.ok) return fill(problem, notice("bad", await response.text()));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `hits.${format === "json" ? "jsonl" : format}` }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    close();
  };
  const formats = Object.entries({ csv: "CSV", xlsx: "Excel", json: "JSON Lines", xml: "XML" });
  const { close } = dialog(`Export ${counted(count, "hit")}`,
    [h(".row.wrap", formats.map(([format, label]) => button(label, () => take(format), { icon: "down" }))), problem]);
}

function save(id, { query }) {
  const stem = query.toLowerCase().match(/[\p{L}\p{N}]+/gu)?.slice(0, 4).join("-") ?? "query";
  const file = h("input", { value: `${stem}.toml`, autofocus: true });
  const schedule = choice([["", "Only when I start it"], ["@hourly", "Every hour"], ["@daily", "Every day"], ["@weekly", "Every week"]]);
  const run = async () => {
    const name = await api("save", { id, file: file.value.trim(), schedule: schedule.value || null });
    toast(schedule.value ? `Saved. To follow its schedule, run: elog job schedule ${name}` : `Saved ${name}. The Console runs it.`);
  };
  dialog("Save the query", [h("p.soft", "It becomes a job. Each run writes the hits that are new to a file in the folder new."),
    field("File", file), field("Runs", schedule)], [{ label: "Cancel" }, { label: "Save", kind: "primary", run }]);
}
