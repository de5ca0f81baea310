// Makes elements. Users' text reaches the page only as text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

function built(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const html = (tag, attributes = {}, ...children) => built(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (attributes, ...children) => html("button", { type: "button", ...attributes }, children);
export const note = (text) => text && html("p", { class: "note" }, text);
export const classNames = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

export const whole = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// As Python prints it. Only 32nds can lie exactly halfway, where toFixed would round up.
export function figure(value) {
  if (!Number.isFinite(value)) return "n/a";
  const halfway = { minimumFractionDigits: 4, maximumFractionDigits: 4, roundingMode: "halfEven", useGrouping: false };
  return Number.isInteger(value * 32) ? value.toLocaleString("en", halfway) : value.toFixed(4);
}

// Draws an element's content anew. The keyboard stays on the control that has the same `data-key`.
export function redraw(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
