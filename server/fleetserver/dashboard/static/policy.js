// A member's policy and value function, and what the policy would have done.

import { whenChanged } from "./api.js";
import { card, choice, count, round, show, titled } from "./dom.js";
import { axis, COLOUR_BAR, COLOURS, DIVERGING, getPlotted, noPlot, plain, plot, rowAxis } from "./plots.js";

export function policyCards(path, attempt) {
  const [across, up] = ["Across", "Up"].map((label) => choice(label, () => reload(true)));
  const action = choice("Action", () => attempt(draw));
  const policy = card("half", "Policy", action), value = card("half", "Value", across, up), shadow = card("whole", "What the policy would have done");
  let info, spec, chart;

  const load = whenChanged(async () => {
    chart = info.policy && (await getPlotted(`${path}/charts/policy`, { x: across.value, ...(up.selectedIndex > 0 && { y: up.value }) }));
    await draw();
  });
  const reload = (now) => attempt(() => load([info.policy, info.transitions, spec, across.value, up.value], { now }));

  async function draw() {
    value.hidden = shadow.hidden = !chart;
    policy.classList.toggle("half", Boolean(chart));
    if (!chart) return noPlot(policy, spec.reward ? "It has no policy yet." : "The fleet's spec has no reward, so there is no policy.");
    const index = action.selectedIndex, signal = spec.action[index];
    const held = Object.entries(chart.held).map(([name, number]) => `${name} ${round(number)}`).join(", ");
    show(policy.hint, `The ${signal.name} that ${chart.planner} chooses${held && ` at ${held}`}.`, chart.y && " Dots are its latest states.");
    show(value.hint, "The reward that it expects from there on.");
    const [zmin, zmax] = signal.values ? [Math.min(...signal.values), Math.max(...signal.values)] : [signal.low, signal.high];
    await surface(policy, chart.action[index], titled(signal), { colorscale: DIVERGING, zmin, zmax });
    await surface(value, chart.value, "value", { colorscale: "Viridis", zsmooth: "best" });

    const length = chart.time.length, x = chart.time.map((_, row) => info.transitions - length + row + 1);
    if (!length) return noPlot(shadow, "It has no transitions yet.");
    const own = chart.source.filter((source) => source === "policy").length, step = { x, mode: length > 1 ? "lines" : "markers" };
    show(shadow.hint, own ? `The policy itself chose ${count(own)} of the latest ${count(length)} actions.` : `The member's own controller chose its latest ${count(length)} actions.`);
    await plot(shadow, [
      { ...step, y: chart.taken[index], name: "done", line: { color: COLOURS.grey, shape: "hv", width: 1.5 } },
      { ...step, y: chart.proposed[index], name: "the policy's choice", line: { color: COLOURS.blue, shape: "hv", width: 2 } },
    ], { xaxis: rowAxis(x, chart.time), yaxis: axis(titled(signal)), hovermode: "x" });
  }

  function surface(target, z, title, style) {
    const named = (own) => axis(titled([...spec.state, ...spec.context].find(({ name }) => name === own.signal)), { range: [own.values[0], own.values.at(-1)] });
    const x = chart.x.values, xaxis = named(chart.x);
    if (!chart.y) return plot(target, [{ x, y: z[0], mode: "lines", line: { color: COLOURS.blue } }], { xaxis, yaxis: axis(title) });
    return plot(target, [
      { type: "heatmap", x, y: chart.y.values, z, colorbar: { ...COLOUR_BAR, title: { text: plain(title), side: "right" } }, hovertemplate: "%{z:.3g}<extra></extra>", ...style },
      { x: chart.visited[0], y: chart.visited[1], mode: "markers", hoverinfo: "skip", marker: { size: 4, color: COLOURS.ink, opacity: 0.55, line: { color: "white", width: 0.5 } } },
    ], { xaxis, yaxis: named(chart.y), showlegend: false });
  }

  function refresh(...latest) {
    const now = info?.policy?.model_version !== latest[0].policy?.model_version;
    [info, spec] = latest;
    const free = [...spec.state, ...spec.context].map(({ name }) => name);
    action.offer(info.policy ? spec.action.map(({ name }) => name) : []);
    across.offer(free);
    up.offer(["one axis", ...free], up.selectedIndex < 0 ? 2 * (spec.state.length > 1) : up.selectedIndex);
    up.hidden = across.hidden;
    reload(now);
  }
  return { parts: [policy, value, shadow], refresh };
}
