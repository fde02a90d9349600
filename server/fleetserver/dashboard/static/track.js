// A member's predictions against its measurements, and its error over time.

import { whenChanged } from "./api.js";
import { card, choice, show, titled } from "./dom.js";
import { axis, COLOURS, getPlotted, noPlot, plot, rowAxis } from "./plots.js";

export function trackCards(path, attempt) {
  const signal = choice("Signal", () => attempt(draw));
  const view = choice("View", () => attempt(draw), ["Change in a step", "Next value", "Error"]);
  const predictions = card("whole", "Predicted against measured", signal, view), errors = card("most", "Error over time");
  let info, spec, track;

  const load = whenChanged(async () => {
    track = info.model_version === null || !info.transitions ? null : await getPlotted(`${path}/charts/track`);
    await draw();
  });

  async function draw() {
    view.hidden = !track?.row.length;
    signal.offer(view.hidden ? [] : spec.state.map(({ name }) => name));
    if (view.hidden) {
      const cause = info.transitions && info.model_version === null ? "This needs a fitted model." : "It has no transitions yet.";
      return [predictions, errors].forEach((each) => noPlot(each, cause));
    }
    const index = signal.selectedIndex, name = titled(spec.state[index]), x = track.row;
    const [origin, title] = [[track.state, `change of ${name}`], [null, name], [track.mean, `error of ${name}`]][view.selectedIndex];
    const y = (series) => series[index].map((value, row) => value - (origin?.[index][row] ?? 0));
    const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
    show(predictions.hint, `Each step is predicted before the member learns from it. The band holds ${Math.round(100 * track.coverage[index])}% of its latest measurements.`);
    show(errors.hint, "The root mean square, one step ahead. The fleet's fit has seen the shaded part.");
    await plot(predictions, [
      { ...edge, y: y(track.low), showlegend: false },
      { ...edge, y: y(track.high), name: "95% interval", fill: "tonexty", fillcolor: COLOURS.band },
      { x, y: y(track.mean), name: "predicted", mode: "lines", line: { color: COLOURS.blue, width: 1.5 } },
      { x, y: y(track.measured), name: "measured", mode: "markers", marker: { color: COLOURS.ink, size: 4.5 } },
    ], { xaxis: rowAxis(x, track.time), yaxis: axis(title), hovermode: "x" });

    const rows = track.stretch_row, span = { yref: "paper", y0: 0, y1: 1, layer: "below" };
    const fitted = { ...span, type: "rect", x0: rows[0], x1: Math.min(track.fitted, rows.at(-1)), fillcolor: "#7d879614", line: { width: 0 } };
    const changes = info.changes.filter(({ row }) => row >= rows[0]).map(({ row }) => (
      { ...span, type: "line", x0: row, x1: row, line: { color: COLOURS.amber }, label: { text: "change", textposition: "end", yanchor: "top", xanchor: "left", textangle: 0 } }
    ));
    await plot(errors, [
      { x: rows, y: track.error[index], name: "model", mode: "lines+markers", line: { color: COLOURS.blue }, marker: { size: 4 } },
      { x: rows, y: track.unchanged[index], name: "nothing changes", mode: "lines", line: { color: COLOURS.grey, dash: "dot", width: 1.5 } },
    ], { xaxis: rowAxis(rows, track.stretch_time), yaxis: axis(`error of ${name}`, { type: "log", dtick: "D2", minorloglabels: "complete", exponentformat: "none" }), hovermode: "x", shapes: [...(track.fitted > rows[0] ? [fitted] : []), ...changes] });
  }

  function refresh(...latest) {
    const now = info?.model_version !== latest[0].model_version;
    [info, spec] = latest;
    attempt(() => load([info.model_version, info.transitions], { now }));
  }
  return { predictions, errors, refresh };
}
