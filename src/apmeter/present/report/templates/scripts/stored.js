// Answers from what the report holds. Python judged every shape; a score here only chooses among its verdicts.

import { LIST_WORDS } from "page/state.js";

const KEY_WORDS = LIST_WORDS.filter((name) => name !== "against");
const keyOf = (words) => KEY_WORDS.map((name) => words[name] ?? "").join("|");

function unpacked(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function countsAt(data, { iou = data.overview.iou, score }) {
  const table = data.counts[Number(iou)];
  if (!table) return { refusal: "This file has no counts at that overlap." };
  if (table.refusal) return table;
  if (score === undefined || Number(score) === table.usual.score) return table.usual;
  const stop = table.stops.find((each) => each.score >= Number(score)) ?? table.stops.at(-1);
  if (table.is_complete) return { ...stop, score: Number(score), setting: stop.setting.replace(/≥ \S+/, `≥ ${Number(score)}`) };
  const isExact = stop.score === Number(score);
  return { ...stop, notes: isExact ? "" : `This file has no counts at ${Number(score)}. These are the nearest above it.` };
}

// The lowest score that is kept, for a class.
function cutOf(data, { score }) {
  const counts = countsAt(data, { score });
  return (label) => (counts.cuts ? (counts.cuts[label] ?? -Infinity) : counts.score);
}

function shapeAt(shape, cut) {
  const least = cut(shape.label);
  if (shape.score !== null) return { ...shape, is_dropped: shape.score < least };
  const isFound = shape.found_at >= least;
  return shape.otherwise && isFound !== (shape.verdict === "TP") ? { ...shape, ...shape.otherwise } : shape;
}

function fits(tile, words) {
  const [shape] = tile.shapes;
  const [low, high] = words.scores?.split(",").map(Number) ?? [];
  if (words.scores && !(shape.score !== null && shape.score >= low && shape.score <= high)) return false;
  if (words.class && shape.label !== Number(words.class)) return false;
  if (words.kind) return tile.kinds.includes(words.kind);
  return Boolean(words.cell || words.scores) || shape.verdict === "FP" || shape.verdict === "FN";
}

// For a list that isn't stored: those that fit it, among the tiles of all lists of the same cell and slice.
function gathered(data, words) {
  const isWider = (key) =>
    ["cell", "slice"].every((name) => !words[name] || key.split("|")[KEY_WORDS.indexOf(name)] === words[name]);
  const lists = Object.entries(data.lists).filter(([key]) => isWider(key)).map(([, list]) => list);
  const tiles = lists.flatMap((list) => list.tiles.map((place) => data.tiles[place]));
  const unique = new Map(tiles.filter((tile) => fits(tile, words)).map((tile) => [tile.shapes[0].id, tile]));
  const sorted = [...unique.values()].sort((a, b) => (b.shapes[0].score ?? 0) - (a.shapes[0].score ?? 0));
  const { setting } = data.lists[keyOf(words.all || words.scores ? { kind: "FP", all: "1" } : {})];
  return { total: null, slice: words.slice && lists[0]?.slice, setting, tiles: sorted };
}

function examples(data, words) {
  if (data.no_examples) return { refusal: data.no_examples };
  const list = data.lists[keyOf(words)];
  const found = list ? { ...list, tiles: list.tiles.map((place) => data.tiles[place]) } : gathered(data, words);
  const cut = cutOf(data, words);
  const holds = ({ shapes: [shape] }) => {
    const now = shapeAt(shape, cut);
    return !now.is_dropped && now.verdict === shape.verdict;
  };
  const tiles = words.all || words.scores ? found.tiles : found.tiles.filter(holds);
  return { ...found, offset: 0, tiles, hidden: found.tiles.length - tiles.length };
}

function opened(data, words) {
  const drawing = data.drawings?.[words.image];
  if (!drawing) return { refusal: "This file doesn't hold that image." };
  const cut = cutOf(data, words);
  const own = data.tiles.find((tile) => tile.shapes[0].id === words.focus)?.shapes ?? [];
  const byId = new Map([...drawing.shapes, ...own.slice(0, 1)].map((shape) => [shape.id, shape]));
  if (own[1] && !byId.has(own[1].id)) byId.set(own[1].id, own[1]);
  const needed = [words.focus, byId.get(words.focus)?.partner];
  const shapes = [...byId.values()].map((shape) => shapeAt(shape, words.all && shape.id === words.focus ? () => -Infinity : cut));
  const counts = countsAt(data, { score: words.score });
  const lacksSome = drawing.best_undrawn !== null && drawing.best_undrawn >= (counts.score ?? Infinity);
  return {
    ...drawing,
    setting: counts.setting,
    shapes: shapes.filter((shape) => !shape.is_dropped || needed.includes(shape.id)),
    left_out: drawing.left_out + (lacksSome ? ` This file lacks the image's detections of score ${drawing.best_undrawn} and under.` : ""),
    rivals: [],
  };
}

export async function storedSource(dataElement, picturesElement) {
  const data = await unpacked(dataElement.textContent);
  const pictures = JSON.parse(picturesElement.textContent);
  const topics = {
    counts: (words) => countsAt(data, words),
    curve: ({ iou = data.overview.iou, curve }) => data.curves[Number(iou)]?.[curve],
    slices: ({ by = 0 }) => data.slices[by],
    examples: (words) => examples(data, words),
    opened: (words) => opened(data, words),
  };
  const usual = countsAt(data, {});
  return {
    isStored: true,
    ask: async (topic, words) => (topics[topic] ? topics[topic](words) : data[topic]) ?? { refusal: "This file doesn't hold that." },
    picture: (address) => pictures[address],
    // Whether the tables that are stored at one score and overlap are at the reader's.
    isUsual: ({ score, iou }) =>
      (score === undefined || Number(score) === usual.score) && (iou === undefined || Number(iou) === data.overview.iou),
  };
}
