// The list of fleets.

import { get } from "./api.js";
import { ago, badge, card, count, empty, h, link, show, table } from "./dom.js";

export function fleetsPage() {
  const list = card("whole", "Fleets");
  async function refresh() {
    const { items, total } = await get("v1/fleets", { limit: 1000 });
    show(list.hint, total > items.length && `The first ${count(items.length)} of ${count(total)}.`);
    show(list.body, items.length ? table(items, {
      "Fleet.text": ({ fleet }) => h("a", { href: link(fleet) }, fleet),
      "Needs attention": ({ flagged, changed }) => [
        flagged > 0 && badge(`${count(flagged)} flagged`, "bad"),
        changed > 0 && badge(`${count(changed)} changed`, "warn"),
      ],
      "Members.number": ({ members }) => count(members),
      "Transitions.number": ({ transitions }) => count(transitions),
      "Model.number": ({ model_version }) => (model_version === null ? "none yet" : `version ${model_version}`),
      "Last heard.number": ({ last_seen }) => ago(last_seen),
    }) : empty("There is no fleet yet. Send a log with ", h("code", "fleetgp import LOG"), ", or try ", h("code", "fleetgp simulate pendulum"), "."));
  }
  return { parts: [list], refresh };
}
