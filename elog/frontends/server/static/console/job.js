// One job, and one of its runs as it goes on.

import { api } from "../shell/api.js";
import { figures, number, show, tile } from "../shell/boards.js";
import { counted, fill, h } from "../shell/dom.js";
import { badge, button, dialog, empty, loading, notice, tabs } from "../shell/widgets.js";
import { health } from "./health.js";
import { address, control, crumb, duration, follow, heading, isActive, jobBadge, progress, runBadge, when, worded } from "./parts.js";
import { tupleList } from "./tuples.js";

export function showJob(screen, file, runId) {
  const edit = () => button("Edit", () => (location.hash = address({ edit: file })), { icon: "pencil", "data-key": "edit" });
  const [title, actions, summary] = [heading(file), h(".row.grow.wrap", h(".grow"), edit()), h(".stack")];
  const tuples = tupleList(file);
  const panels = { Tuples: tuples.element, Sources: h("div"), Workers: h("div"), Health: h("div"), Runs: h("div"), Log: h("div") };
  let job, open;
  const drawPanel = {
    Tuples: () => tuples.update(job.run),
    Sources: () => show(panels.Sources, job.run, (run) => sources(run, job.sources)),
    Workers: () => show(panels.Workers, job.workers, workers),
    Health: () => show(panels.Health, job.runs, (runs) => health(runs, job.sources, file)),
    Runs: () => show(panels.Runs, job.runs, (runs) => runList(runs, file, job.run.id)),
    Log: async () => show(panels.Log, await api("log", { file }).catch((error) => error.message), log),
  };
  const { bar } = tabs(panels, (label) => {
    open = label;
    if (job) drawPanel[label]();
  });
  const sheet = h(".card.sheet", bar, Object.values(panels));

  const draw = async (answer, refresh) => {
    job = answer;
    const { run } = job;
    const canRetry = run && !isActive(job) && (run.state === "finished" ? !run.succeeded : run.state === "cancelled" && run.failure + run.error > 0);
    const retry = () => api("start", { file, retry: run.id }).finally(refresh);
    const showLatest = () => (runId ? (location.hash = address({ job: file })) : refresh());
    title.textContent = job.name;
    show(actions, [job.runs[0]?.state, job.runs[0]?.succeeded, job.launched, job.refusal, run?.id, run?.state, canRetry, run?.done > 0], () => [
      jobBadge(job), h(".grow"), edit(),
      run?.done > 0 && button("Download", () => download(job), { icon: "down", "data-key": "download" }),
      canRetry && button("Retry", retry, { icon: "redo", title: "Do again what failed or was left undone", "data-key": "retry" }),
      control(job, showLatest, "primary", run)]);
    show(summary, [run, job.refusal, job.launched], () => [
      job.refusal && notice("bad", worded(job.refusal)), run ? overview(run, job) : h(".card.tall", waiting(job))]);
    sheet.hidden = !run;
    if (run) await drawPanel[open]();
  };
  const frame = [h("header", crumb(), title, actions), summary, sheet];
  return follow(screen, frame, () => api("job", { file, run: runId }), draw, isActive);
}

const waiting = (job) =>
  job.launched ? loading("Starting the run…") : empty("This job has not run yet", "Choose Run now. The run has a process of its own, and goes on if you close this page or stop the server.");

function overview(run, job) {
  const isRunning = run.state === "running";
  const facts = [
    `started ${when(run.started)}`,
    `${isRunning ? "running for" : run.finished ? "took" : "ran for"} ${duration(run.seconds)}`,
    isRunning && !job.workers.length && "starting its workers",
    isRunning && run.expected_end && `expected to end ${when(run.expected_end)}`,
    isRunning && run.deadline && `due ${when(run.deadline)}`];
  const share = (count) => (run.done ? `${number((100 * count) / run.done, 1)}% of those done` : "none done yet");
  return [
    h(".card.stack",
      h(".row.wrap", h("h2", `Run ${run.id}`), run.id !== job.runs[0].id && runBadge(run), h("span.soft.grow", facts.filter(Boolean).join(" · ")),
        run.id !== job.runs[0].id && h("a", { href: address({ job: job.file }) }, "Go to the latest run"),
        h("strong", `${number(run.done)} of ${counted(run.total, "tuple")}`)),
      progress(run),
      run.note && notice("warn", worded(run.note)),
      run.stages.map((stage) => stage.succeeded ? h(".row", badge(stage.name, "good"), h("span.soft.grow.message", stage.message))
        : notice("bad", h("strong", `${stage.name} failed: `), h("span.message", worded(stage.message)), h("br"),
          h("a", { href: address({ edit: job.file }) }, "Edit the job"), " if need be, then choose Retry."))),
    h(".tiles",
      tile("Success", number(run.success), share(run.success), run.success ? "good" : null),
      tile("Failure", number(run.failure), "the data broke the model", run.failure ? "warn" : null),
      tile("Error", number(run.error), "the data is missing or partial", run.error ? "bad" : null),
      tile("Page loads", number(run.loads), run.done ? `${number(run.loads / run.done, 1)} a tuple` : "none yet"),
      tile("Retries", number(run.retries), `${number(run.recovered)} recovered from a change`))];
}

const sources = (run, wrappers) =>
  figures(["Source", "Progress", "#Success", "#Failure", "#Error", "#Recovered", "#Retries", "#Loads", "#Time a tuple"],
    run.sources.map((tally) => [
      [h("strong", tally.source), h("small.line", `${wrappers[tally.source] ?? "no longer in the job"} · ${tally.version}`)],
      progress(tally),
      ...["success", "failure", "error", "recovered", "retries", "loads"].map((name) => number(tally[name])),
      tally.attempts ? duration(tally.seconds / tally.attempts) : ""]));

function workers(all) {
  if (!all.length) return empty("No workers were seen", "They show here a moment after a run has started them.");
  const meter = (share, text) => h(".row", h(".progress", share > 0 && h("i.accent", { style: { width: `${Math.min(100, 100 * share)}%` } })), h("small.reading", text));
  return figures(["Worker", "State", "Threads in use", "CPU", "#Memory", "#Last seen"], all.map((worker) => [
    [h("strong", `Worker ${worker.name}`), h("small.line", worker.address)],
    worker.is_present ? badge("working", "accent") : badge("gone"),
    meter(worker.busy / worker.threads, `${worker.busy} / ${worker.threads}`),
    meter(worker.cpu / 100, `${number(worker.cpu)}%`),
    `${number(worker.memory / 1e6)} MB`, when(worker.seen)]));
}

const runList = (runs, file, shown) =>
  figures(["Run", "State", "Progress", "Started", "#Took", "#Tuples", "#Not successful", "#Loads", "#Retries"], runs.map((run) => [
    h("a.name", { href: address({ job: file, run: run.id }), "data-key": `run ${run.id}`, "aria-current": run.id === shown }, `Run ${run.id}`),
    runBadge(run), progress(run), when(run.started), duration(run.seconds),
    ...[run.total, run.failure + run.error, run.loads, run.retries].map((count) => number(count))]));

const log = (text) =>
  text ? h("pre.scroll.text", { tabindex: 0 }, text) : empty("The log is empty", "A run that is started here, or by a schedule, writes its messages to it.");

function download({ file, name, run }) {
  const problem = h("div");
  const save = async (format) => {
    const response = await fetch(`/console/records/${run.id}.${format}?${new URLSearchParams({ file })}`);
    if (!response.ok) return fill(problem, notice("bad", await response.text()));
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${name}-${run.id}.${format === "json" ? "jsonl" : format}` }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
    close();
  };
  const formats = Object.entries({ csv: "CSV", xlsx: "Excel", json: "JSON Lines", xml: "XML" });
  const { close } = dialog(`Download the records of run ${run.id}`,
    [h(".row.wrap", formats.map(([format, label]) => button(label, () => save(format), { icon: "down" }))), problem]);
}
