// A member's page.

import { fleetPath, get, memberPath, whenChanged } from "./api.js";
import { ago, card, count, empty, h, link, show, table, tile } from "./dom.js";
import { modelControls } from "./model.js";
import { policyCards } from "./policy.js";
import { trackCards } from "./track.js";

export function memberPage(fleet, member, { attempt, act }) {
  const path = memberPath(fleet, member), model = modelControls(fleet, act);
  const notices = h("div.notices"), tiles = h("div.tiles"), kin = card("third", "Borrows from");
  const track = trackCards(path, attempt), policy = policyCards(path, attempt);
  let info;

  const loadKin = whenChanged(async () => {
    const found = info.model_version === null ? [] : await get(`${path}/neighbours`, { count: 9 });
    show(kin.hint, found.length > 0 && "The members whose dynamics are most like its own.");
    show(kin.body, found.length ? table(found, {
      "Member.text": (each) => h("a", { href: link(fleet, each.member) }, each.member),
      "Correlation.number": (each) => each.correlation.toFixed(4),
    }) : empty(info.model_version === null ? "This needs a fitted model." : "Nobody in particular, as of the last fit."));
  });

  async function refresh() {
    const [own, spec, whole] = await Promise.all([get(path), get(`${fleetPath(fleet)}/spec`), get(fleetPath(fleet))]);
    info = own;
    show(
      notices,
      info.flag && h("p.notice.bad", h("b", "Flagged: "), `${info.flag}. The other members do not learn from it.`),
      info.changed_at && h("p.notice.warn", h("b", "Changed: "), `its dynamics changed ${ago(info.changed_at)}, and it is relearned from there.`),
      info.plan_failure && h("p.notice.bad", h("b", "Its latest plan failed: "), info.plan_failure),
    );
    show(
      tiles,
      tile("Transitions", count(info.transitions), info.model_version !== null && `${count(info.revision)} learned since the fit`),
      tile("Last heard", ago(info.last_seen), !info.last_seen && info.transitions > 0 && "its rows were imported"),
      tile("Model", info.model_version === null ? "none yet" : `version ${info.model_version}`, info.model_version !== null && (info.settings.shares && !info.flag ? "it shares its rows" : "it does not share its rows")),
      tile("Mode", info.mode, info.mode === "active" ? "the policy acts" : "its own controller acts"),
      tile("Policy", info.policy ? `version ${info.policy.model_version}` : "none", !spec.reward ? "the fleet has no reward" : info.policy && (info.policy.planned_at ? `planned ${ago(info.policy.planned_at)}` : "plans at every step")),
    );
    track.refresh(info, spec);
    policy.refresh(info, spec);
    await Promise.all([model.refresh(whole), loadKin(info.model_version, { now: true })]);
  }
  const title = h("div.bar", h("h1", member), model.buttons);
  return { parts: [title, notices, tiles, track.predictions, track.errors, kin, ...policy.parts], refresh };
}
