// Keeps a part of the page in step with the address.

import { html, note, redraw } from "page/dom.js";
import { source } from "page/source.js";
import { state, watch } from "page/state.js";

export const SETTING = ["model", "score", "iou"];

// `questions` gives the topics to ask, each with its words, or nothing while the part isn't needed.
// `draw` gets their answers, again whenever they or the `looks` change.
// One round of questions is out at a time, so a dragged slider never piles up work.
export function panel(element, { questions, looks = [], draw, onRefusal }) {
  let drawn;
  let isBusy = false;

  async function update() {
    if (isBusy) return;
    isBusy = true;
    const wanted = () => JSON.stringify([questions(), looks.map((name) => state[name])]);
    try {
      while (drawn !== wanted()) {
        drawn = wanted();
        if (!questions()) continue;
        element.setAttribute("aria-busy", "true");
        const answers = await Promise.all(Object.entries(questions()).map((each) => source.ask(...each)));
        if (!questions()) continue;
        const refusal = answers.find((answer) => answer.refusal)?.refusal;
        if (refusal) onRefusal?.();
        redraw(element, refusal ? html("p", { class: "notice" }, refusal) : draw(...answers));
      }
    } finally {
      isBusy = false;
      element.removeAttribute("aria-busy");
    }
  }

  watch(update);
}

export function fixedNote() {
  const isStale = source.isStored && !source.isUsual(state);
  return isStale && note("This file holds this at one score and overlap. apmeter view works it out at any.");
}
