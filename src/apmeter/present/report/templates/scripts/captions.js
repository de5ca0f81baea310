// Puts captions where they cover no other. They keep their size on the screen, so zooming makes room.

import { svg } from "page/dom.js";
import { caption, colourOf } from "page/shapes.js";

const SIZE = 13;
const LINE = 15;
const MOST_CAPTIONS = 300;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
ruler.font = `600 ${SIZE}px ${getComputedStyle(document.body).fontFamily}`;

// The earlier shapes get the room. `lacking` counts those in sight that got none.
export function captions(shapes, guides, { view: [x, y, width, height], unit, element }) {
  const [halfWidth, halfHeight] = [(element.clientWidth * unit) / 2, (element.clientHeight * unit) / 2];
  const sight = [x + width / 2 - halfWidth, y + height / 2 - halfHeight, x + width / 2 + halfWidth, y + height / 2 + halfHeight];
  const touch = (a, b) => a[0] < b[2] && a[2] > b[0] && a[1] < b[3] && a[3] > b[1];
  const text = (words, at, kind) => svg("text", { class: kind, x: at[0], y: at[1], "font-size": SIZE * unit }, words);
  const inSight = shapes.filter((shape) => touch(shape.box, sight));
  const [taken, elements] = [[], []];
  for (const shape of inSight.slice(0, MOST_CAPTIONS)) {
    const [length, line] = [ruler.measureText(caption(shape)).width * unit, LINE * unit];
    const [, top, , bottom] = shape.box;
    const left = Math.max(Math.min(shape.box[0], sight[2] - length), sight[0]);
    const places = [top - line, top, bottom, bottom - line, top + line, bottom + line].map((start) => {
      const inside = Math.min(Math.max(start, sight[1]), sight[3] - line);
      return [left, inside, left + length, inside + line];
    });
    const place = places.find((each) => !taken.some((other) => touch(each, other)));
    if (!place) continue;
    taken.push(place);
    elements.push(text(caption(shape), [left, place[3] - 3.5 * unit], colourOf(shape)));
  }
  return { lacking: inSight.length - elements.length, elements: [elements, guides.map((guide) => text(guide.text, guide.at))] };
}
