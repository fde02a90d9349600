// A fleet's model: the buttons that refit it and roll it back, its versions and its jobs.

import { fleetPath, get, post } from "./api.js";
import { ago, badge, card, count, empty, h, round, show, table } from "./dom.js";

const TONES = { succeeded: "good", failed: "bad", running: "warn" };

export function modelControls(fleet, act) {
  const buttons = h("div.buttons"), versionList = card("half", "Model versions"), jobList = card("half", "Jobs");
  const refit = () => act(() => post(`${fleetPath(fleet)}/refit`));
  const serve = ({ version }) => {
    const question = `Serve version ${version} to every member of ${fleet}, until the next refit?`;
    if (confirm(question)) act(() => post(`${fleetPath(fleet)}/rollback`, { version }));
  };
  let previous;

  async function refresh(info) {
    const [versions, jobs] = await Promise.all([get(`${fleetPath(fleet)}/versions`), get("v1/jobs", { fleet, limit: 20 })]);
    const fitting = jobs.items.findLast((job) => job.kind === "refit" && !job.finished_at);
    previous = versions.items.find((each) => each.version < info.model_version && !each.held_back);
    show(
      buttons,
      fitting && h("progress", { ariaLabel: "The refit's progress", value: fitting.progress }),
      h("button", { disabled: !previous, onclick: () => serve(previous) }, "Roll back"),
      h("button.primary", { disabled: Boolean(fitting) || !info.transitions, onclick: refit }, fitting ? "Refitting…" : "Refit"),
    );
    show(versionList.body, versions.total ? table(versions.items.filter((each, index) => index < 6 || each.in_service), {
      Version: (each) => each.version,
      Fitted: (each) => ago(each.created_at),
      "Transitions.number": (each) => count(each.transitions),
      "Took.number": (each) => `${round(each.seconds)} s`,
      ".number": (each) => (each.in_service ? badge(info.pinned ? "pinned" : "in service", "good") : [
        each.held_back && h("span", { title: each.held_back }, badge("held back", "warn")),
        h("button", { ariaLabel: `Serve version ${each.version}`, onclick: () => serve(each) }, "Serve"),
      ]),
    }) : empty("No model has been fitted yet."));
    show(jobList.body, jobs.total ? table(jobs.items.slice(0, 6), {
      Job: (job) => job.kind,
      Status: (job) => badge(job.status === "running" ? `${Math.round(100 * job.progress)}%` : job.status, TONES[job.status]),
      When: (job) => ago(job.finished_at ?? job.created_at),
      "Result.text": (job) => h("small", job.error ?? job.outcome ?? job.reason),
    }) : empty("No job has run yet."));
    return versions.items.find((each) => each.in_service);
  }
  return { buttons, versionList, jobList, refresh };
}
