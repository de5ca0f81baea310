// A number that leads to its examples.

import { button, byId } from "page/dom.js";
import { overview } from "page/overview.js";
import { LIST_WORDS, cleared, go, state, watch } from "page/state.js";

const isList = (words) => LIST_WORDS.some((name) => words[name]);
const isCurrent = (words) =>
  isList(words) && !words.image && LIST_WORDS.every((name) => (words[name] ?? "") === (state[name] ?? "")) &&
  (words.model ?? state.model) === state.model;

export function showExamples() {
  const pane = byId("examples");
  pane.scrollTop = 0;
  if (getComputedStyle(pane).position !== "sticky") {
    pane.scrollIntoView();
    pane.focus({ preventScroll: true });
  }
}

export function follow(words) {
  if (!isList(words)) return go(words);
  const curve = words.class && words.class !== state.curve ? { curve: words.class, k: "" } : {};
  go({ ...cleared(...LIST_WORDS, "page", "image", "focus"), ...curve, ...words });
  if (!words.image) showExamples();
}

export function link(text, words) {
  if (!overview.has_shapes) {
    const isClass = Object.keys(words).join() === "class";
    return isClass ? button({ class: "link", onclick: () => go({ curve: words.class, k: "" }) }, text) : text;
  }
  const key = JSON.stringify(words);
  const current = String(isCurrent(words));
  return button({ class: "link", "data-key": key, "data-to": key, "aria-current": current, onclick: () => follow(words) }, text);
}

// A table's cell is text, or text with the words that it leads to.
export const cellContent = (cell) => (cell.to ? link(cell.text, cell.to) : cell);
export const cellText = (cell) => cell.text ?? cell;

watch(() => {
  for (const each of document.querySelectorAll("[data-to]")) {
    each.setAttribute("aria-current", isCurrent(JSON.parse(each.dataset.to)));
  }
});
