// Plotly, in the dashboard's style. It is loaded with the first plot's data, so that no table waits for it.

import { get } from "./api.js";
import { empty, h, show } from "./dom.js";

export const COLOURS = { blue: "#0072b2", band: "#0072b22e", orange: "#d55e00", amber: "#e69f00", red: "#b3261e", grey: "#7d8796", ink: "#1c2430" };
export const DIVERGING = [[0, COLOURS.orange], [0.5, "#f7f7f7"], [1, COLOURS.blue]];
export const COLOUR_BAR = { thickness: 10, outlinewidth: 0 };

let library;
const plotly = () => (library ??= new Promise((resolve, reject) => {
  const onerror = () => reject(library = undefined);
  document.head.append(h("script", { src: "dashboard/plotly.min.js", onload: () => resolve(window.Plotly), onerror }));
}));

// The browser loads the library while the server works the data out. `plot` reports it if that fails.
export function getPlotted(path, query) {
  plotly().catch(() => {});
  return get(path, query);
}

// Plotly reads some HTML in its labels, so every name goes through this.
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
export const axis = (title, more = {}) => ({ title: { text: plain(title), standoff: 8 }, ...more });

export async function plot(card, traces, { xaxis, yaxis, ...layout }, onclick) {
  const Plotly = await plotly();
  if (!card.isConnected) return;
  if (!card.body.querySelector(".plot")) card.body.replaceChildren(h("div.plot"));
  const element = card.body.firstChild;
  const common = { automargin: true, gridcolor: "#eef1f5", zeroline: false };
  await Plotly.react(element, traces, {
    font: { family: "Inter, system-ui, sans-serif", size: 12, color: "#5b6678" },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: { ...common, ...xaxis },
    yaxis: { ...common, ...yaxis },
    uirevision: `${xaxis?.title?.text} ${yaxis?.title?.text}`, // a zoom outlives an update, but not a new signal
    ...layout,
  }, { displayModeBar: false, responsive: true });
  element.removeAllListeners("plotly_click");
  if (onclick) element.on("plotly_click", ({ points }) => onclick(points[0]));
}

export function noPlot(card, ...text) {
  release(card);
  show(card.hint);
  show(card.body, empty(...text));
}

export function release(root) {
  root.querySelectorAll(".plot").forEach((element) => window.Plotly?.purge(element));
}

// Rows stand evenly apart whatever the gaps between them, and are labelled with their times if those are dates.
export function rowAxis(rows, times) {
  if (!times.every((time) => time > 1e8 && time < 7e9) || new Set(times).size < 2) return axis("transition");
  const every = Math.ceil(rows.length / 5), chosen = (_, index) => index % every === Math.floor(every / 2);
  const end = Math.abs(times.at(-1) - times[0]) < 3600 ? 19 : 16;
  const label = (time) => new Date(time * 1000).toISOString().replace(/(.*)T(.*)/, (_, d, t) => `${t.slice(0, end - 11)}<br>${d}`);
  return axis("UTC", { tickvals: rows.filter(chosen), ticktext: times.filter(chosen).map(label), tickangle: 0 });
}
