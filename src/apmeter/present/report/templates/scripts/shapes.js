// Draws a picture and its shapes. Detections are solid, and the truth is dashed.

import { classNames, html, svg } from "page/dom.js";
import { source } from "page/source.js";

const OBJECT_WORDS = { TP: "found", FN: "missed" };

export const isObject = (shape) => shape.id.startsWith("o");
export const isMistake = (shape) => shape.verdict === "FP" || shape.verdict === "FN";
const verdictWord = (shape) => (shape.is_dropped ? "dropped" : (isObject(shape) && OBJECT_WORDS[shape.verdict]) || shape.verdict);
export const nameAndScore = (shape) => shape.name + (shape.score === null ? "" : ` ${shape.score.toFixed(2)}`);
export const caption = (shape) => `${verdictWord(shape)} ${nameAndScore(shape)}`;
export const colourOf = (shape) => (shape.is_dropped ? "ignored" : shape.verdict);
export const badge = (shape) => html("span", { class: `badge ${colourOf(shape)}` }, verdictWord(shape));

const area = ([left, top, right, bottom]) => ({ x: left, y: top, width: right - left, height: bottom - top });

export function pictureAt(address, box) {
  const href = address && source.picture(address);
  return href && svg("image", { href, ...area(box), preserveAspectRatio: "none" });
}

export const blank = (canvas) => svg("rect", { class: "blank", ...area([0, 0, ...canvas.size]) });
export const guides = (canvas) => canvas.guides.map(({ path }) => svg("path", { class: "guide", d: path }));

export function shapeElement(shape, more = {}) {
  const strokes = (d, kind, attributes) =>
    d && [svg("path", { class: `halo ${kind === "points" ? kind : ""}`, d }), svg("path", { class: kind, d, ...attributes })];
  const kinds = classNames({ shape: true, [colourOf(shape)]: true, object: isObject(shape), ...more });
  return svg("g", { class: kinds, "data-id": shape.id },
    svg("title", {}, caption(shape)),
    svg("rect", { class: "target", ...area(shape.box) }),
    strokes(shape.outline, shape.fill ? "stroke filled" : "stroke", { "fill-rule": shape.fill }),
    strokes(shape.lines, "stroke"),
    strokes(shape.points, "points"));
}

export function cropElement(tile) {
  const { x, y, width, height } = area(tile.crop);
  return svg("svg", { class: "drawing", viewBox: `${x} ${y} ${width} ${height}`, "aria-hidden": "true" },
    blank(tile),
    pictureAt(tile.close_up, tile.window) || (source.isStored && pictureAt(tile.picture, [0, 0, ...tile.size])),
    guides(tile),
    tile.shapes.toReversed().map((shape) => shapeElement(shape)));
}
