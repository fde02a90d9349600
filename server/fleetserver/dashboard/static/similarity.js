// Who resembles whom: a heat map of the correlations, and a map of the members.

import { fleetPath, get, whenChanged } from "./api.js";
import { card, choice, count, link, show } from "./dom.js";
import { COLOUR_BAR, COLOURS, noPlot, plain, plot } from "./plots.js";

const MOST_IN_HEAT_MAP = 24;
const MOST_LABELS = 12;
const short = (name) => plain([...name].length > 16 ? `${[...name].slice(0, 7).join("")}…${[...name].slice(-8).join("")}` : name);

export function similarityCards(fleet, attempt) {
  const signal = choice("Signal", () => attempt(drawHeatMap));
  const heat = card("half", "Similarity", signal), map = card("half", "Map of the members");
  const visit = (member) => { location.hash = link(fleet, member); };
  let version, correlation, members;

  const load = whenChanged(async () => {
    if (version === null) return [heat, map].forEach((each) => noPlot(each, "This needs a fitted model."));
    const [places, attention] = await Promise.all([get(`${fleetPath(fleet)}/map`), get(`${fleetPath(fleet)}/members`, { order: "attention", limit: 1000 })]);
    const troubles = new Map(attention.items.map((each) => [each.member, each.flag ? "flagged" : each.changed_at && "changed"]));
    members = places.members.map((name, index) => ({ name, place: places.positions[index], kind: troubles.get(name) || "ok" }));
    correlation = await get(`${fleetPath(fleet)}/correlation`, sample(members).map(({ name }) => ["member", name]));
    signal.offer(correlation.signals.length > 1 ? ["All signals", ...correlation.signals] : []);
    await Promise.all([drawHeatMap(), drawMap()]);
  });

  function drawHeatMap() {
    const names = correlation.members, all = correlation.correlation;
    const chosen = signal.selectedIndex > 0 ? [all[signal.selectedIndex - 1]] : all;
    const z = names.map((_, i) => names.map((_, j) => chosen.reduce((sum, own) => sum + own[i][j], 0) / chosen.length));
    const ticks = { tickvals: names.map((_, index) => index), ticktext: names.map(short), showgrid: false, ticks: "", tickfont: { size: names.length > 16 ? 9 : 12 } };
    const lowest = Math.min(0.95, ...z.flat()), zero = -lowest / (1 - lowest);
    const colorscale = lowest < 0 ? [[0, COLOURS.orange], [zero, "#f4f8fb"], [1, COLOURS.blue]] : [[0, "#f4f8fb"], [1, COLOURS.blue]];
    show(heat.hint, "The correlation of two members' dynamics", names.length < members.length ? `, for ${names.length} of ${count(members.length)}.` : ".");
    return plot(heat, [{
      type: "heatmap", z, zmin: lowest, zmax: 1, colorscale, colorbar: COLOUR_BAR, xgap: 1, ygap: 1,
      texttemplate: names.length <= 8 ? "%{z:.2f}" : "",
      text: names.map((one) => names.map((other) => `${plain(one)} and ${plain(other)}`)),
      hovertemplate: "%{text}: %{z:.3f}<extra></extra>",
    }], { xaxis: ticks, yaxis: { ...ticks, autorange: "reversed" } }, (point) => visit(names[point.y]));
  }

  function drawMap() {
    const size = members.length > 1000 ? 3 : members.length > 100 ? 6 : 11;
    const traces = Object.entries({ ok: COLOURS.blue, changed: COLOURS.amber, flagged: COLOURS.red }).map(([kind, color]) => {
      const own = members.filter((each) => each.kind === kind), sound = kind === "ok";
      return {
        name: kind, x: own.map(({ place }) => place[0]), y: own.map(({ place }) => place[1]),
        mode: (sound ? members : own).length <= MOST_LABELS ? "markers+text" : "markers", textposition: "top center", cliponaxis: false,
        text: own.map(({ name }) => short(name)), hovertext: own.map(({ name }) => plain(name)), hoverinfo: "text", customdata: own.map(({ name }) => name),
        marker: { color, size: sound ? size : Math.max(size, 8), symbol: sound ? "circle" : "diamond", opacity: sound ? 0.7 : 1 },
      };
    });
    const bare = { showticklabels: false };
    show(map.hint, "Members that are alike lie close together. Click one to open it.");
    return plot(map, traces, { xaxis: bare, yaxis: bare, margin: { l: 28, r: 28, t: 24, b: 8 } }, (point) => visit(point.customdata));
  }

  function refresh(info) {
    const now = version !== info.model_version;
    version = info.model_version;
    attempt(() => load([version, info.flagged, info.changed], { now }));
  }
  return { parts: [heat, map], refresh };
}

// Some that need attention and an even spread of the rest, in the order of the map, which puts kin side by side.
function sample(members) {
  const byPlace = (one, other) => one.place[0] - other.place[0];
  const odd = members.filter((each) => each.kind !== "ok").slice(0, MOST_IN_HEAT_MAP / 4);
  const rest = members.filter((each) => !odd.includes(each)).sort(byPlace);
  const room = Math.min(rest.length, MOST_IN_HEAT_MAP - odd.length);
  return [...odd, ...Array.from({ length: room }, (_, index) => rest[Math.floor(((index + 0.5) * rest.length) / room)])];
}
