// Beside the picture: the chosen shape's verdict, and the list of all shapes.

import { button, classNames, figure, html, note, whole } from "page/dom.js";
import { isMarked, markControl } from "page/marks.js";
import { overview } from "page/overview.js";
import { badge, caption, isObject, nameAndScore } from "page/shapes.js";
import { go, state } from "page/state.js";

const VERDICTS = { FP: "False", FN: "Missed", TP: "Right", ignored: "Ignored" };
const OTHER_CLASSES = "others";
const MOST_LISTED = 500;

// In the address, `flip` has the verdicts that are hidden, and "others" if other classes are shown.
const flipped = () => state.flip?.split(",") ?? [];

export function isShown(shape) {
  const isOtherClass = state.class && shape.label !== Number(state.class);
  return !flipped().includes(shape.verdict) && (!isOtherClass || flipped().includes(OTHER_CLASSES));
}

export const focusOn = (id) => go({ focus: id }, { isSmall: true });

function toggle(word, isOn, ...content) {
  const others = flipped().filter((each) => each !== word);
  const onchange = () => go({ flip: (flipped().includes(word) ? others : [...others, word]).join(",") }, { isSmall: true });
  return html("label", {}, html("input", { type: "checkbox", checked: isOn, value: word, "data-key": word, onchange }), content);
}

function facts(shape, partner, rivals) {
  const rival = ({ name, verdict, reason, to }) =>
    html("div", {}, badge({ id: "o", verdict }), button({ class: "link", onclick: () => go(to) }, name), `: ${reason}`);
  const entries = {
    Verdict: badge(shape),
    Class: shape.name,
    Score: shape.score !== null && figure(shape.score),
    Reason: shape.reason,
    Error: shape.error,
    [overview.measure]: shape.overlap !== null && figure(shape.overlap),
    Partner: partner ? button({ class: "link", "data-key": "partner", onclick: () => focusOn(partner.id) }, caption(partner)) : shape.partner ? "not in this file" : "none",
    Row: `${whole(shape.row)} of the ${isObject(shape) ? "truth" : "predictions"}, from 0`,
    Models: rivals.length > 0 && rivals.map(rival),
  };
  const given = Object.entries(entries).filter(([, value]) => value);
  return html("dl", { id: "facts" }, given.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

export function details(drawing, shapes, focus, partner) {
  const entry = (shape) =>
    html("li", {}, button({
      class: classNames({ plain: true, marked: isMarked(shape.id) }),
      "data-key": shape.id,
      "data-mark": shape.id,
      "aria-current": String(shape === focus),
      onclick: () => focusOn(shape.id),
    }, badge(shape), nameAndScore(shape)));
  const boxed = drawing.shapes.filter((shape) => shape.is_boxed).length;
  return [
    focus ? [facts(focus, partner, drawing.rivals), markControl(focus)] : html("p", {}, "Choose a shape for its verdict."),
    html("h3", {}, `This image at ${drawing.setting}`),
    html("p", { class: "choice" },
      Object.entries(VERDICTS).map(([verdict, name]) => toggle(verdict, !flipped().includes(verdict), html("span", { class: `badge ${verdict}` }, name))),
      state.class && toggle(OTHER_CLASSES, flipped().includes(OTHER_CLASSES), "Other classes")),
    note("Detections are solid, and the truth is dashed."),
    drawing.left_out && html("p", { class: "notice" }, drawing.left_out),
    boxed > 0 && html("p", { class: "notice" }, `Too detailed for this file, and drawn as boxes: ${whole(boxed)}.`),
    html("ul", { id: "shapes" }, shapes.slice(0, MOST_LISTED).map(entry)),
    shapes.length > MOST_LISTED && note(`The list has the first ${MOST_LISTED} of the ${whole(shapes.length)} that are drawn.`),
  ];
}
