// A fleet's page.

import { fleetPath, get } from "./api.js";
import { ago, badge, card, choice, count, empty, h, link, show, table, tile } from "./dom.js";
import { modelControls } from "./model.js";
import { similarityCards } from "./similarity.js";

const PAGE = 10;
const ORDERS = { "Needs attention first": "attention", "By name": "name", "Most transitions": "transitions", "Longest silent": "last_seen" };

export function fleetPage(fleet, { attempt, act }) {
  const tiles = h("div.tiles"), model = modelControls(fleet, act);
  const members = memberList(fleet, attempt), similarity = similarityCards(fleet, attempt);

  async function refresh() {
    const info = await get(fleetPath(fleet));
    const [version] = await Promise.all([model.refresh(info), members.refresh()]);
    const fresh = info.transitions - (version?.transitions ?? 0);
    show(
      tiles,
      tile("Members", count(info.members), version && `${count(version.members)} in the model`),
      tile("Need attention", count(info.flagged + info.changed), `${count(info.flagged)} flagged, ${count(info.changed)} changed`),
      tile("Transitions", count(info.transitions), version && `${count(Math.max(fresh, 0))} beyond the fit`),
      tile("Last heard", ago(info.last_seen), "from any device"),
      tile("Model", info.model_version === null ? "none yet" : `version ${info.model_version}`, version && `fitted ${ago(version.created_at)}${info.pinned ? ", pinned" : ""}`),
    );
    similarity.refresh(info);
  }
  const title = h("div.bar", h("h1", fleet), model.buttons);
  return { parts: [title, tiles, ...similarity.parts, members.card, model.versionList, model.jobList], refresh };
}

function memberList(fleet, attempt) {
  let offset = 0, latest = 0;
  const turnTo = (to) => {
    offset = to;
    attempt(refresh);
  };
  const search = h("input", { type: "search", ariaLabel: "Find a member", placeholder: "Find a member", maxLength: 128, oninput: () => turnTo(0) });
  const order = choice("Order", () => turnTo(0), Object.keys(ORDERS));
  const back = h("button", { onclick: () => turnTo(Math.max(offset - PAGE, 0)) }, "Previous");
  const next = h("button", { onclick: () => turnTo(offset + PAGE) }, "Next");
  const list = card("whole", "Members", search, order, back, next);

  async function refresh() {
    const mine = ++latest;
    const query = { order: ORDERS[order.value], search: search.value, offset, limit: PAGE };
    const { items, total } = await get(`${fleetPath(fleet)}/members`, query);
    if (mine !== latest) return;
    if (offset && !items.length) return turnTo(0);
    [back.disabled, next.disabled] = [!offset, offset + PAGE >= total];
    back.hidden = next.hidden = total <= PAGE;
    show(list.hint, total > PAGE && `${count(offset + 1)} to ${count(offset + items.length)} of ${count(total)}`);
    show(list.body, total ? table(items, {
      "Member.text": ({ member }) => h("a", { href: link(fleet, member) }, member),
      "Health.text": health,
      Mode: ({ mode }) => mode,
      Policy: ({ policy_version }) => (policy_version === null ? "none" : `version ${policy_version}`),
      "Transitions.number": ({ transitions }) => count(transitions),
      "Last heard.number": ({ last_seen, transitions }) => (!last_seen && transitions ? "imported only" : ago(last_seen)),
    }) : search.value ? empty("No member has this in its name.") : empty("No member yet. Let devices enrol with ", h("code", "fleetgp tokens invite"), ", or send a log with ", h("code", "fleetgp import"), "."));
  }
  return { card: list, refresh };
}

function health({ flag, changed_at, plan_failure }) {
  const marks = [flag && badge("flagged", "bad"), changed_at && badge(`changed ${ago(changed_at)}`, "warn"), plan_failure && badge("plan failed", "bad")];
  return marks.some(Boolean) ? [...marks, h("small", flag ?? plan_failure)] : badge("ok", "good");
}
