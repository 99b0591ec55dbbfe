// Small things that several of the Console's screens show.

import { api } from "../shell/api.js";
import { number } from "../shell/boards.js";
import { fill, h } from "../shell/dom.js";
import { icon } from "../shell/icons.js";
import { badge, button, confirmed, failed, loading, notice } from "../shell/widgets.js";

export const TONES = { success: "good", failure: "warn", error: "bad", running: "accent", interrupted: "warn" };
export const address = (place) => `#${new URLSearchParams(place)}`;
export const heading = (text) => h("h1", { tabindex: -1 }, text);
export const crumb = () => [h("a.crumb", { href: "#" }, "Jobs"), h("span.soft.row", icon("chevron"))];
export const isActive = (job) => job.launched || job.runs.some((run) => run.state === "running");

/** A message of the library's, with what it has in backticks as code. */
export const worded = (message) => message?.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code.quoted", part) : part));

export function duration(seconds) {
  if (seconds < 60) return `${number(seconds, seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const when = (moment) =>
  new Date(moment).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });

export function runBadge(run) {
  if (run.state !== "finished") return badge(run.state, TONES[run.state]);
  return run.succeeded ? badge("succeeded", "good") : badge("finished with faults", run.success ? "warn" : "bad");
}

export function jobBadge(job) {
  if (job.fault) return badge("cannot be read", "bad");
  if (job.launched && !job.runs.some((run) => run.state === "running")) return badge("working…", "accent");
  if (job.refusal) return badge("could not run", "bad");
  return job.runs.length ? runBadge(job.runs[0]) : badge("never run");
}

/** Of a run or of one of its sources. */
export function progress(tally) {
  const done = tally.success + tally.failure + tally.error;
  const parts = ["success", "failure", "error"].filter((status) => tally[status]);
  const label = parts.map((status) => `${number(tally[status])} ${status}`).join(", ") || "nothing done";
  return h(".progress", { role: "progressbar", title: label, "aria-label": label, "aria-valuenow": done, "aria-valuemax": tally.total },
    parts.map((status) => h("i", { class: TONES[status], style: { width: `${(100 * tally[status]) / tally.total}%` } })));
}

/** Starts, resumes or cancels, as the state of the job and of its `shown` run allows. `changed` is called afterwards. */
export function control(job, changed, kind, shown = job.runs[0]) {
  const open = job.runs.find((run) => ["running", "interrupted"].includes(run.state));
  const act = (name, more) => api(name, { file: job.file, ...more }).finally(changed);
  const isResumable = !open && !isActive(job) && shown?.state === "cancelled";
  // A cancelled retry has left nothing undone, and goes on with what failed.
  const resume = () => act("start", { retry: shown.id, undone: shown.done < shown.total });
  const cancel = async () => {
    const text = "What is stored so far stays, and Resume takes up the rest.";
    if (await confirmed(`Cancel run ${open.id} of ${job.name}?`, text, "Cancel the run")) await act("cancel");
  };
  const key = `control ${job.file}`;
  return [
    open && button("Cancel run", cancel, { kind: "danger", "data-key": isActive(job) ? key : null }),
    isResumable && button("Resume", resume, { icon: "play", kind, title: `Go on with run ${shown.id}`, "data-key": `resume ${job.file}` }),
    !isActive(job) && button(open ? "Resume" : "Run now", () => act("start"), { icon: "play", kind: isResumable ? null : kind, "data-key": key })];
}

/**
 * Shows what `ask` gives through `draw`, and asks again until the screen is left: often while `isLively`.
 * A fault replaces the screen only if there is nothing on it yet. Gives the function that asks at once.
 */
export async function follow({ page, signal }, frame, ask, draw, isLively) {
  const trouble = h(".trouble");
  let timer, turn = 0, hasDrawn = false;
  const refresh = async () => {
    const own = ++turn;
    let wait = 5000;
    clearTimeout(timer);
    try {
      const answer = await ask();
      if (own !== turn || signal.aborted) return;
      if (!hasDrawn) fill(page, frame[0], trouble, frame.slice(1));
      hasDrawn = true;
      fill(trouble);
      await draw(answer, refresh);
      wait = isLively(answer) && !document.hidden ? 500 : wait;
    } catch (error) {
      if (error.status === undefined) throw error;
      if (hasDrawn) fill(trouble, notice("bad", `${error.message} What you see may be out of date.`));
      else return void fill(page, frame[0], h(".card.tall", failed(error, refresh)));
    }
    if (own === turn && !signal.aborted) timer = setTimeout(refresh, wait);
  };
  signal.addEventListener("abort", () => clearTimeout(timer));
  fill(page, frame[0], h(".card.tall", loading()));
  await refresh();
}
