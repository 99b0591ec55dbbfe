// All jobs of the folder.

import { api } from "../shell/api.js";
import { figures, number, show, tile } from "../shell/boards.js";
import { counted, h } from "../shell/dom.js";
import { button, empty } from "../shell/widgets.js";
import { history } from "./health.js";
import { address, control, follow, heading, isActive, jobBadge, progress, when, worded } from "./parts.js";

const newJob = () => button("New job", () => (location.hash = "new"), { icon: "plus", kind: "primary" });

export function showJobs(screen) {
  const body = h(".stack");
  const header = h("header", heading("Jobs"), h(".grow"), newJob());
  const draw = (jobs, refresh) => show(body, jobs, () => (jobs.length ? [totals(jobs), list(jobs, refresh)] : none()));
  return follow(screen, [header, body], () => api("jobs"), draw, (jobs) => jobs.some(isActive));
}

const none = () =>
  h(".card.tall", empty("No jobs in this folder",
    "A job runs wrappers over many inputs, such as one search for each product, and keeps the results. Make a wrapper in the Studio, then give it a job here.",
    button("Open the Studio", () => (location = "/studio")), button("Create a job", () => (location.hash = "new"), { kind: "primary" })));

function totals(jobs) {
  const latest = jobs.flatMap((job) => job.runs.slice(0, 1));
  const sum = (name) => latest.reduce((total, run) => total + run[name], 0);
  const bad = sum("failure") + sum("error");
  return h(".tiles",
    tile("Running", number(jobs.filter(isActive).length), `of ${counted(jobs.length, "job")}`),
    tile("Tuples done", number(sum("done")), "in each job’s latest run"),
    tile("Not successful", number(bad), `${counted(sum("failure"), "failure")}, ${counted(sum("error"), "error")}`, bad ? "bad" : null),
    tile("Page loads", number(sum("loads")), counted(sum("retries"), "retry", "retries")));
}

function list(jobs, refresh) {
  const rows = jobs.map((job) => {
    const [run] = job.runs;
    const href = address(job.fault ? { edit: job.file } : { job: job.file });
    return [
      [h("a.name", { href, "data-key": job.file }, job.name ?? job.file), h("small.line", worded(job.fault) ?? job.file)],
      jobBadge(job),
      run && h(".row", progress(run), h("small.nowrap", `${number(run.done)} / ${number(run.total)}`)),
      run && history(job.runs.slice(0, 12).toReversed()),
      run && h("span.nowrap", when(run.started)),
      job.lacks_scheduler ? h("small", { title: `Start one with: elog job schedule ${job.file}` }, "no scheduler is running") : job.next && h("span.nowrap", when(job.next)),
      h(".row.end", !job.fault && control(job, refresh),
        button(`Edit ${job.name ?? job.file}`, () => (location.hash = address({ edit: job.file })), { icon: "pencil", bare: true, "data-key": `edit ${job.file}` }))];
  });
  return h(".card.sheet", figures(["Job", "State", "Progress", "Recent runs", "Last start", "Next run", "#Actions"], rows));
}
