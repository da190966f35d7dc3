// Elements and figures. Strings become text, never markup.

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) made.style.setProperty(name, value); // the page's policy refuses `style`
    else if (value !== false && value != null) made.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(2)) if (child !== false && child != null) made.append(child);
  return made;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const ICONS = {
  play: "M5 3v10l8-5z",
  pause: "M5.5 3v10m5-10v10",
  back: "m10 3.5-4.5 4.5 4.5 4.5",
  forward: "m6 3.5 4.5 4.5L6 12.5",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  reset: "M3 8a5 5 0 1 0 1.5-3.6L3 6m0-3.2V6h3.2",
  expand: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
};

export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick) =>
  html("button", { type: "button", class: "square", "aria-label": label, title: label, onclick }, icon(name));

export const swatch = ({ colour }) => html("span", { class: "swatch", "--sku": colour });

export const skuOf = (item) => html("span", { class: "sku" }, swatch(item), html("bdi", {}, item.sku));

/** A heading that starts with `#` is over numbers. */
export function table(headings, rows) {
  const aligned = headings.map((heading) => ({ class: heading.startsWith("#") && "number" }));
  const head = headings.map((heading, at) => html("th", { scope: "col", ...aligned[at] }, heading.replace("#", "")));
  const body = rows.map((cells) => html("tr", {}, cells.map((cell, at) => html("td", aligned[at], cell))));
  return html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
}

const FIGURE = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const SMALL_FIGURE = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

export const figure = (number) => (Math.abs(number) < 10 ? SMALL_FIGURE : FIGURE).format(number);
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const kilograms = (weight) => (weight ? `${figure(weight)} kg` : "–");
export const extents = (...lengths) => lengths.map(figure).join(" × ");
export const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
