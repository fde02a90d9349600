// Who resembles whom: a heat map of the correlations, and a map of the members.

import { fleetPath, get, whenChanged } from "./api.js";
import { card, choice, count, link, show } from "./dom.js";
import { COLOUR_BAR, COLOURS, getPlotted, noPlot, plain, plot } from "./plots.js";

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
    const [places, attention] = await Promise.all([getPlotted(`${fleetPath(fleet)}/map`), get(`${fleetPath(fleet)}/members`, { order: "attention", limit: 1000 })]);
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
    show(heat.hint, "The correlation of two members' dynamics", names.length < members.length ? `, for ${names.length} of ${count(members.length)}.` : ".");
    return plot(heat, [{
      type: "heatmap", z, ...shades(z.flat()), colorbar: COLOUR_BAR, xgap: 1, ygap: 1,
      texttemplate: names.length <= 8 ? "%{z:.3f}" : "",
      text: names.map((one) => names.map((other) => `${plain(one)} and ${plain(other)}`)),
      hovertemplate: "%{text}: %{z:.3f}<extra></extra>",
    }], { xaxis: { ...ticks, tickangle: names.length > 8 ? 90 : "auto" }, yaxis: { ...ticks, autorange: "reversed" } }, (point) => visit(names[point.y]));
  }

  function drawMap() {
    const size = members.length > 1000 ? 3 : members.length > 100 ? 6 : 11, labelled = roomForLabels(members);
    const traces = Object.entries({ ok: COLOURS.blue, changed: COLOURS.amber, flagged: COLOURS.red }).map(([kind, color]) => {
      const own = members.filter((each) => each.kind === kind), sound = kind === "ok";
      return {
        name: kind, x: own.map(({ place }) => place[0]), y: own.map(({ place }) => place[1]),
        mode: own.some((each) => labelled.has(each)) ? "markers+text" : "markers", textposition: "top center", cliponaxis: false,
        text: own.map((each) => (labelled.has(each) ? short(each.name) : "")), hovertext: own.map(({ name }) => plain(name)), hoverinfo: "text", customdata: own.map(({ name }) => name),
        marker: { color, size: sound ? size : Math.max(size, 8), symbol: sound ? "circle" : "diamond", opacity: sound ? 0.7 : 1 },
      };
    });
    const bare = { showticklabels: false };
    show(map.hint, "Members that are alike lie close together. Click one to open it.");
    return plot(map, traces, { xaxis: bare, yaxis: { ...bare, scaleanchor: "x" }, margin: { l: 28, r: 28, t: 24, b: 8 } }, (point) => visit(point.customdata));
  }

  function refresh(info) {
    const now = version !== info.model_version;
    version = info.model_version;
    attempt(() => load([version, info.flagged, info.changed], { now }));
  }
  return { parts: [heat, map], refresh };
}

// Kin all correlate near 1, so the colours are spent where the values are.
function shades(values) {
  const sorted = values.toSorted((one, other) => one - other), zmin = Math.min(sorted[0], 0.99);
  const stop = (value) => Math.min(Math.max((value - zmin) / (1 - zmin), 0), 1);
  const even = (share) => 1 - (1 - share) * (1 - Math.max(zmin, 0));
  const quantile = (share) => (sorted.length < 50 ? even(share) : Math.max(sorted[Math.floor(share * sorted.length)], 0.1 * share));
  const blues = [[0.2, "#c6dff0"], [0.45, "#7db5d9"], [0.7, "#2f8ac0"]].map(([share, colour]) => [stop(quantile(share)), colour]);
  const negative = zmin < 0 ? [[0, COLOURS.orange]] : [];
  return { zmin, zmax: 1, colorscale: [...negative, [stop(0), "#f4f8fb"], ...blues, [1, "#005a8f"]] };
}

// Those that need attention, or all of a small fleet, unless a label would run into another.
function roomForLabels(members) {
  const wanted = members.filter((each) => each.kind !== "ok" || members.length <= MOST_LABELS).slice(0, MOST_LABELS);
  const span = [0, 1].map((axis) => members.map(({ place }) => place[axis]).sort((a, b) => a - b)).map((own) => own.at(-1) - own[0]);
  const height = Math.max(span[0] / 2, span[1]);
  const near = (one, other) => [0.35, 0.08].every((share, axis) => Math.abs(one.place[axis] - other.place[axis]) <= share * height);
  return new Set(wanted.reduce((kept, each) => (kept.some((other) => near(each, other)) ? kept : [...kept, each]), []));
}

// Some that need attention and an even spread of the rest, in the order of the map, which puts kin side by side.
function sample(members) {
  const byPlace = (one, other) => one.place[0] - other.place[0];
  const odd = members.filter((each) => each.kind !== "ok").slice(0, MOST_IN_HEAT_MAP / 4);
  const rest = members.filter((each) => !odd.includes(each)).sort(byPlace);
  const room = Math.min(rest.length, MOST_IN_HEAT_MAP - odd.length);
  return [...odd, ...Array.from({ length: room }, (_, index) => rest[Math.floor(((index + 0.5) * rest.length) / room)])];
}
