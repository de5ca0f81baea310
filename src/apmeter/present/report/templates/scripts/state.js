// All that the reader has chosen is in the address, so Back, a reload and a copied link give the same page.

export const LIST_WORDS = ["class", "kind", "cell", "slice", "scores", "all", "against"];
const listeners = [];

export let state = read();

function read() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export const pick = (...names) => Object.fromEntries(names.filter((name) => state[name]).map((name) => [name, state[name]]));
export const cleared = (...names) => Object.fromEntries(names.map((name) => [name, ""]));

// An empty value takes a word out. A small step, as of a slider, replaces the entry in the history.
export function go(changes, { isSmall = false } = {}) {
  const words = Object.entries({ ...state, ...changes }).filter(([, value]) => value !== "");
  const address = `#${new URLSearchParams(words)}`;
  if (address === (location.hash || "#")) return;
  history[isSmall ? "replaceState" : "pushState"](null, "", address);
  refresh();
}

function refresh() {
  // Another model has other figures and classes, so the page starts anew.
  if ((read().model ?? "0") !== (state.model ?? "0")) {
    document.body.setAttribute("aria-busy", "true");
    return location.reload();
  }
  state = read();
  for (const listener of listeners) listener();
}

export function watch(listener) {
  listeners.push(listener);
  listener();
}

addEventListener("popstate", refresh);
