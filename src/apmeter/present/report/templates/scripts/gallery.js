// The list of examples: crops, worst first.

import { button, byId, classNames, counted, fill, html, note, whole } from "page/dom.js";
import { link, showExamples } from "page/links.js";
import { isMarked } from "page/marks.js";
import { className, overview } from "page/overview.js";
import { SETTING, panel } from "page/panel.js";
import { badge, cropElement, nameAndScore } from "page/shapes.js";
import { source } from "page/source.js";
import { LIST_WORDS, go, pick, state } from "page/state.js";

const BACKGROUND = "-1";

export const listWords = () => pick(...SETTING, ...LIST_WORDS, "page");
export const wordsOf = (tile) => ({ image: String(tile.image), focus: tile.shapes[0].id });

function cellName([truth, said]) {
  if (truth === BACKGROUND) return `background taken for ${className(said)}`;
  if (said === BACKGROUND) return `${className(truth)} missed altogether`;
  return truth === said ? `${className(truth)} found` : `${className(truth)} taken for ${className(said)}`;
}

// The filters that have no menu of their own.
function chips(list) {
  const names = {
    cell: () => cellName(state.cell.split(",")),
    slice: () => list.slice,
    scores: () => `scores ${state.scores.split(",").map((score) => Number(Number(score).toPrecision(3))).join(" to ")}`,
    all: () => "any score",
    against: () => `found by ${overview.models[state.against]}`,
  };
  const chip = (word) => button({ title: "Remove this filter", onclick: () => go({ [word]: "", page: "" }) }, `${names[word]()} ×`);
  const shown = Object.keys(names).filter((word) => state[word]);
  return shown.length > 0 && html("p", { class: "chips" }, shown.map(chip));
}

function tileElement(tile) {
  const [shape] = tile.shapes;
  return button({ class: classNames({ tile: true, marked: isMarked(shape.id) }), "data-key": shape.id, "data-mark": shape.id, onclick: () => go(wordsOf(tile)) },
    cropElement(tile),
    html("b", {}, badge(shape), nameAndScore(shape)),
    html("span", {}, shape.reason + (tile.shapes.some((each) => each.is_boxed) ? " (drawn as a box)" : "")),
    tile.is_birds_eye && html("span", { class: "note" }, `The bar is ${tile.guides.at(-1).text}`),
    html("span", { class: "note" }, tile.name));
}

function extent({ total, offset, tiles, hidden }) {
  if (!source.isStored) return tiles.length < total && tiles.length > 0 && `${whole(offset + 1)} to ${whole(offset + tiles.length)}, worst first.`;
  const held = tiles.length + hidden;
  const moved = hidden ? ` At your score, ${whole(hidden)} of those no longer apply.` : "";
  if (held === total) return moved;
  const which = total === null ? "Only those that other lists brought into this file are here." : `This file holds ${whole(held)} of the worst.`;
  return `${which}${moved} apmeter view shows them all.`;
}

function pager({ total, offset, tiles, page_size }) {
  const page = offset / page_size;
  const turn = (text, to, isPossible) => {
    const onclick = () => {
      go({ page: to ? String(to) : "" });
      showExamples();
    };
    return button({ "data-key": text, disabled: !isPossible, onclick }, text);
  };
  const hasMore = offset + tiles.length < total;
  return !source.isStored && (page > 0 || hasMore) && html("p", { class: "pager" }, turn("Previous", page - 1, page > 0), turn("Next", page + 1, hasMore));
}

function draw(list) {
  return [
    chips(list),
    html("p", { role: "status" }, html("b", { id: "total" }, counted(list.total ?? list.tiles.length, "example")), ` at ${list.setting}`),
    note(extent(list)),
    list.total === 0 && !state.kind && !state.against && html("p", {}, link("Show the true positives", { ...pick(...LIST_WORDS), kind: "TP" })),
    overview.lacks_pictures && note("No pictures were found, so the shapes stand alone. Name their folder with --pictures."),
    html("div", { class: "tiles" }, list.tiles.map(tileElement)),
    pager(list),
  ];
}

export function setUpGallery() {
  if (overview.has_shapes) return panel(byId("gallery"), { questions: () => ({ examples: listWords() }), draw });
  document.querySelector(".filters").hidden = true;
  fill(byId("gallery"), note("This result was built batch by batch and keeps no shapes, so it has no examples or error kinds."));
}
