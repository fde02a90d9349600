// The parts of a page. Text only ever enters as a text node, so a name cannot become markup.

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...present(children));
  return element;
}

// Leaves `element` alone if nothing has changed, which keeps the focus and the selection.
export function show(element, ...children) {
  const next = element.cloneNode();
  next.append(...present(children));
  if (!next.isEqualNode(element)) element.replaceChildren(...next.childNodes);
}

const present = (children) => children.flat().filter((child) => child || child === 0);

export const link = (fleet, member) => `#${new URLSearchParams(member ? { fleet, member } : { fleet })}`;
export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);
export const empty = (...text) => h("p.empty", h("span", ...text));
export const tile = (label, value, note) => h("div.tile", h("small", label), h("b", value), h("small", note));

// A titled box, with a `hint` under the title, `controls` beside it, and a `body`.
export function card(size, title, ...controls) {
  const hint = h("p.hint"), body = h("div.scroll", empty("Loading…"));
  const head = h("div.bar", h("div", h("h2", title), hint), controls);
  return Object.assign(h(`section.card.${size}`, { ariaLabel: title }, head, body), { hint, body });
}

// `columns` maps each heading, with any class after a dot, to the function that makes its cell.
export function table(items, columns) {
  const parts = Object.entries(columns).map(([key, cell]) => [...key.split("."), undefined].slice(0, 2).concat(cell));
  const styled = (tag, style) => (style ? `${tag}.${style}` : tag);
  return h(
    "table",
    h("thead", h("tr", parts.map(([heading, style]) => h(styled("th", style), heading)))),
    h("tbody", items.map((item) => h("tr", parts.map(([, style, cell]) => h(styled("td", style), cell(item)))))),
  );
}

export function choice(label, onchange, options = []) {
  const select = h("select", { ariaLabel: label, onchange });
  select.offer = (names, chosen = select.selectedIndex) => {
    show(select, names.map((name) => h("option", { value: name }, name)));
    select.selectedIndex = Math.min(Math.max(chosen, 0), names.length - 1);
    select.hidden = names.length < 2;
  };
  select.offer(options);
  return select;
}

export const count = (number) => number.toLocaleString("en-US");
export const round = (number) => `${Number(number.toPrecision(3))}`;
export const titled = (signal) => (signal.unit ? `${signal.name} (${signal.unit})` : signal.name);

export function ago(date) {
  if (!date) return "never";
  const seconds = (Date.now() - new Date(date)) / 1000;
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]].find(([s]) => seconds >= s) ?? [];
  if (seconds < -60 || seconds > 60 * 86400) return `on ${date.slice(0, 10)}`;
  return seconds < 5 ? "just now" : new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / size), unit);
}
