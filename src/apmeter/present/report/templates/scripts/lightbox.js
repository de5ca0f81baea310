// An example on its whole picture.

import { captions } from "page/captions.js";
import { details, focusOn, isShown } from "page/details.js";
import { byId, counted, fill, html, svg } from "page/dom.js";
import { listWords, wordsOf } from "page/gallery.js";
import { overview } from "page/overview.js";
import { SETTING, panel } from "page/panel.js";
import { blank, guides, isMistake, pictureAt, shapeElement } from "page/shapes.js";
import { source } from "page/source.js";
import { cleared, go, pick, state, watch } from "page/state.js";
import { Zoom } from "page/zoom.js";

const STEP = 1.6;
const [dialog, canvas] = [byId("lightbox"), byId("canvas")];
const layers = { picture: svg("g"), closeUp: svg("g"), shapes: svg("g"), captions: svg("g") };
const zoom = new Zoom(canvas, drawCaptions);
let shown = {};

function drawCaptions() {
  if (!shown.drawing) return;
  const { elements, lacking } = captions(shown.captioned, shown.drawing.guides, zoom);
  fill(layers.captions, elements);
  byId("uncaptioned").hidden = !lacking;
  byId("uncaptioned").textContent = `Zoom in for ${counted(lacking, "more caption")}.`;
}

function toShape() {
  const boxes = shown.pair.map((shape) => shape.box);
  const [left, top] = [0, 1].map((side) => Math.min(...boxes.map((box) => box[side])));
  const [right, bottom] = [2, 3].map((side) => Math.max(...boxes.map((box) => box[side])));
  const margin = Math.max(right - left, bottom - top, zoom.whole[2] / 50) * 0.3;
  zoom.show([left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin]);
}

// Points out a shape that is too small to catch the eye.
function ring([left, top, right, bottom], longestSide) {
  const reach = Math.hypot(right - left, bottom - top) / 2;
  const circle = { class: "ring", cx: (left + right) / 2, cy: (top + bottom) / 2, r: reach + longestSide / 40 };
  return reach < longestSide / 15 ? svg("circle", circle) : "";
}

function draw(drawing, list) {
  const focus = drawing.shapes.find((shape) => shape.id === state.focus);
  const partner = drawing.shapes.find((shape) => shape.id === focus?.partner);
  const pair = [focus, partner].filter(Boolean);
  const shapes = drawing.shapes.filter((shape) => pair.includes(shape) || isShown(shape));
  const tile = list.tiles.find((each) => each.shapes[0].id === state.focus);
  const isNew = drawing.image !== shown.drawing?.image;
  const captioned = [...pair, ...shapes.filter((shape) => isMistake(shape) && !pair.includes(shape))];
  shown = { drawing, pair, captioned, list, tile: tile ?? (isNew ? null : shown.tile) };

  byId("picture-name").textContent = drawing.name;
  if (isNew) fill(layers.picture, blank(drawing), pictureAt(drawing.picture, [0, 0, ...drawing.size]), guides(drawing));
  // In a report, the crop is often sharper than the whole picture.
  fill(layers.closeUp, source.isStored && tile && pictureAt(tile.close_up, tile.window));
  // Small shapes lie on top, where they can be clicked.
  const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
  const stacked = shapes.toSorted((a, b) => area(b) - area(a));
  fill(layers.shapes, stacked.map((shape) => shapeElement(shape, { focus: pair.includes(shape), faint: focus && !pair.includes(shape) })));
  if (focus) layers.shapes.append(ring(focus.box, Math.max(...drawing.size)));
  zoom.whole = [0, 0, ...drawing.size];
  zoom.show(isNew ? zoom.whole : zoom.view);
  byId("zoom-shape").disabled = !focus;
  byId("previous").disabled = !neighbour(-1);
  byId("next").disabled = !neighbour(1);

  const lacksPicture = !overview.lacks_pictures && !drawing.is_birds_eye && !layers.picture.querySelector("image");
  const noPicture = html("p", { class: "notice", id: "no-picture", hidden: !lacksPicture }, "This image has no readable picture.");
  layers.picture.querySelector("image")?.addEventListener("error", ({ target }) => {
    target.remove();
    noPicture.hidden = false;
  });
  return [noPicture, details(drawing, shapes, focus, partner)];
}

// A function that gives the words of the example before or after this one, if there is one.
function neighbour(step) {
  const { list, tile } = shown;
  const place = list?.tiles.findIndex((each) => each.shapes[0].id === tile?.shapes[0].id) ?? -1;
  if (place < 0) return null;
  if (list.tiles[place + step]) return async () => wordsOf(list.tiles[place + step]);
  const beyond = list.offset + place + step;
  if (source.isStored || beyond < 0 || beyond >= list.total) return null;
  return async () => {
    const page = String(Math.floor(beyond / list.page_size));
    const { tiles } = await source.ask("examples", { ...listWords(), page });
    return tiles ? { page, ...wordsOf(tiles.at(step > 0 ? 0 : -1)) } : {};
  };
}

async function turn(step) {
  const words = await neighbour(step)?.();
  if (words) go(words, { isSmall: true });
}

export function setUpLightbox() {
  fill(canvas, Object.values(layers));
  const close = () => go(cleared("image", "focus"));
  const actions = [
    ["close", null, close],
    ["previous", "ArrowLeft", () => turn(-1)],
    ["next", "ArrowRight", () => turn(1)],
    ["zoom-in", "+", () => zoom.by(STEP)],
    ["zoom-out", "-", () => zoom.by(1 / STEP)],
    ["zoom-shape", "z", toShape],
    ["zoom-whole", "0", () => zoom.show(zoom.whole)],
  ];
  for (const [id, , action] of actions) byId(id).onclick = action;
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=checkbox])");
    if (!dialog.open || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "m") dialog.querySelector("#mark [type=checkbox]")?.click();
    byId(actions.find(([, key]) => key === event.key)?.[0])?.click();
  });
  dialog.onclose = () => dialog.open || close();
  canvas.onclick = ({ target }) => target.closest(".shape") && focusOn(target.closest(".shape").dataset.id);

  watch(() => {
    if (state.image && !dialog.open) dialog.showModal();
    if (state.image || !shown.drawing && !dialog.open) return;
    dialog.close();
    document.querySelector(`.tile[data-key="${shown.tile?.shapes[0].id}"]`)?.focus();
    forget();
  });
  panel(byId("details"), {
    questions: () => state.image && { opened: pick(...SETTING, "all", "image", "focus"), examples: listWords() },
    looks: ["flip"],
    draw,
    onRefusal: forget,
  });
}

function forget() {
  shown = {};
  for (const layer of Object.values(layers)) fill(layer);
}
