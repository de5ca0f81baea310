// The precision-recall chart. It is a plain drawing, so a wheel or a finger on it scrolls the page.

import { svg } from "page/dom.js";

const MARGIN = { left: 46, right: 12, top: 10, bottom: 38 };
const TICKS = [0, 0.2, 0.4, 0.6, 0.8, 1];

// Points are [recall, precision]. A stretch is {span, onclick}.
export function chart({ width, description, zigzag, envelope, samples, atScore, atK, stretches }) {
  const height = Math.max(Math.round(width * 0.48), 250);
  const x = (recall) => (MARGIN.left + recall * (width - MARGIN.left - MARGIN.right)).toFixed(1) * 1;
  const y = (precision) => (height - MARGIN.bottom - precision * (height - MARGIN.top - MARGIN.bottom)).toFixed(1) * 1;
  const line = (points) => (points.length ? `M${points.map(([recall, precision]) => `${x(recall)} ${y(precision)}`).join(" ")}` : null);
  const steps = envelope.map(([recall, precision]) => `V${y(precision)}H${x(recall)}`).join("");
  const size = samples.length < 30 ? 6 : 3;
  const diamond = ([recall, precision]) => `M${x(recall)} ${y(precision) - size}l${size} ${size} ${-size} ${size} ${-size} ${-size}Z`;
  const dot = (point, name, r) => point?.every(Number.isFinite) && svg("circle", { class: name, cx: x(point[0]), cy: y(point[1]), r });

  return svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    TICKS.map((tick) => [
      svg("path", { class: "grid", d: `M${x(0)} ${y(tick)}H${x(1)}M${x(tick)} ${y(0)}V${y(1)}` }),
      svg("text", { x: x(tick), y: y(0) + 17, "text-anchor": "middle" }, String(tick)),
      svg("text", { x: x(0) - 7, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
    ]),
    svg("text", { x: x(0.5), y: height - 4, "text-anchor": "middle" }, "Recall"),
    svg("text", { transform: `translate(12 ${y(0.5)}) rotate(-90)`, "text-anchor": "middle" }, "Precision"),
    svg("path", { class: "envelope", d: `M${x(0)} ${y(0)}${steps}V${y(0)}` }),
    svg("path", { class: "zigzag", d: line(zigzag) }),
    svg("path", { class: "samples", d: samples.map(diamond).join("") || null }),
    dot(atScore, "at-score", 7),
    dot(atK, "at-k", 10),
    stretches.map(({ span: [from, to], onclick }) =>
      svg("rect", { class: "stretch", x: x(from), y: y(1), width: x(to) - x(from), height: y(0) - y(1), onclick },
        svg("title", {}, "Show this stretch's detections"))));
}
