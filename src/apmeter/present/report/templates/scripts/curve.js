// One class: its curve, the reader's K, the sums that make AP, and the stretches of its ranking.

import { chart } from "page/chart.js";
import { button, byId, classNames, figure, fill, html, note, redraw, whole } from "page/dom.js";
import { follow } from "page/links.js";
import { className, curveClass, overview } from "page/overview.js";
import { SETTING, panel } from "page/panel.js";
import { go, pick, state, watch } from "page/state.js";
import { table } from "page/tables.js";

const SHOWN_RANKS = 30;
let drawK = () => {};

// Each hit's rank, and how many hits there are up to it.
function hitsOf(curve) {
  let [k, tp] = [0, 0];
  return curve.hit_gaps.map((gap, place) => ({ k: (k += gap), tp: (tp += curve.found_gaps[place]) }));
}

// A thinned curve knows the count only at the hits that it has, and after its last.
function top(curve, hits, k) {
  const last = hits.findLast((hit) => hit.k <= k);
  return curve.is_thinned && last && last !== hits.at(-1) ? last : { k, tp: last?.tp ?? 0 };
}

function zigzag(curve, hits) {
  const ranks = hits.flatMap(({ k, tp }) => [{ k: k - 1, tp: tp - 1 }, { k, tp }]);
  return [...ranks, top(curve, hits, curve.ranks)].filter(({ k }) => k > 0);
}

function ranksStrip(curve, hits, chosen) {
  const isHit = new Set(hits.map(({ k }) => k));
  const rank = (k) =>
    button({
      class: classNames({ hit: isHit.has(k), beyond: k > chosen }),
      "data-key": `rank ${k}`,
      tabindex: -1,
      onclick: () => go({ k: String(k) }),
    }, html("small", {}, String(k)), isHit.has(k) ? "TP" : "FP");
  const before = Math.floor(Math.max(chosen - 1, 0) / SHOWN_RANKS) * SHOWN_RANKS;
  const length = curve.is_thinned ? 0 : Math.min(curve.ranks - before, SHOWN_RANKS);
  return Array.from({ length }, (_, place) => rank(before + place + 1));
}

function legend(rule, counts) {
  const entry = (colour, sign, text) => html("span", {}, html("b", { style: `color: var(--${colour})` }, `${sign} `), text);
  return html("p", { class: "legend note" },
    entry("ink", "—", "Precision@K"),
    entry("blue", "━", "Envelope"),
    rule.levels.length > 0 && entry("orange", "◆", `${rule.levels.length} samples`),
    entry("red", "●", counts.setting),
    entry("ink", "○", "Top K"));
}

function draw(curve, counts) {
  const hits = hitsOf(curve);
  const place = overview.labels.indexOf(Number(curveClass()));
  const atScore = { k: counts.tp[place] + counts.fp[place], tp: counts.tp[place] };
  const point = ({ k, tp }) => [tp / curve.objects, tp / k];
  const rule = curve.rules[state.rule] ?? curve.rules.find((each) => each.is_own) ?? curve.rules[0] ?? { levels: [] };
  const [plot, ratios, strip] = [html("div"), html("p", { id: "at-k", "aria-live": "polite" }), html("div", { class: "ranks" })];
  const limits = { min: 1, max: curve.ranks, disabled: !curve.ranks };
  const choose = ({ target }) => target.value && go({ k: target.value }, { isSmall: true });
  const typed = html("input", { type: "number", id: "k", "data-key": "k", ...limits, onchange: choose });
  const slider = html("input", { type: "range", "aria-label": "K", "data-key": "k slider", ...limits, oninput: choose });

  // K is drawn by itself, so that its slider stays under the pointer.
  drawK = () => {
    const wanted = Math.min(Math.max(Math.round(state.k), 1), curve.ranks);
    const atK = wanted ? top(curve, hits, wanted) : atScore;
    typed.value = atK.k;
    slider.value = wanted || atK.k;
    ratios.textContent =
      `Precision@${atK.k} = ${whole(atK.tp)} / ${whole(atK.k)} = ${figure(atK.tp / atK.k)}, and ` +
      `Recall@${atK.k} = ${whole(atK.tp)} / ${whole(curve.objects)} = ${figure(atK.tp / curve.objects)}.`;
    redraw(strip, ranksStrip(curve, hits, atK.k));
    fill(plot, chart({
      width: byId("curve").clientWidth,
      description: `The precision and recall of ${className(curveClass())}`,
      zigzag: curve.objects ? zigzag(curve, hits).map(point) : [],
      envelope: curve.envelope,
      samples: curve.objects ? rule.levels.map((level, index) => [level, rule.samples[index]]) : [],
      atScore: point(atScore),
      atK: point(atK),
      stretches: overview.has_shapes ? curve.spans.map((span, row) => ({ span, onclick: () => follow(curve.stretches.rows[row][0].to) })) : [],
    }));
  };
  drawK();

  const ruleChoice = (each, index) =>
    html("label", {},
      html("input", { type: "radio", name: "rule", checked: each === rule, "data-key": `rule ${index}`, onchange: () => go({ rule: String(index) }) }),
      `${each.name}${each.is_own ? " (the protocol's)" : ""}:`, html("b", {}, each.ap));
  const toBest = () => go({ score: String(curve.best.score), k: "", all: "", page: "" });
  return [
    html("div", { class: "plot" },
      html("h3", {}, `The ${curve.rules.length ? "AP" : "curve"} of ${className(curveClass())} at ${curve.setting}`),
      html("p", { class: "choice", id: "rules" }, curve.rules.map(ruleChoice)),
      plot,
      legend(rule, counts)),
    curve.is_thinned && note("This long curve is drawn through some of its points, and K moves to one of them. The counts and AP are exact."),
    curve.best.score !== null &&
      html("p", {}, `Its best F1 is ${curve.best.f1}, at `, button({ class: "link", "data-key": "best", onclick: toBest }, `score ≥ ${curve.best.score}`), "."),
    html("h3", {}, "The top K detections, by score"),
    html("p", { class: "choice" }, html("label", {}, "K", typed), slider),
    strip,
    ratios,
    html("div", { class: "sums" }, curve.sums.map((sum) => html("div", {}, html("h3", {}, sum.title), table(sum.table) ?? html("div"), html("p", {}, sum.total)))),
    curve.spans.length > 0 && html("h3", {}, "Stretches of the curve"),
    html("div", { id: "stretches" }, table(curve.stretches)),
  ];
}

export function setUpCurve() {
  byId("class-section").hidden = !overview.labels.length;
  if (!overview.labels.length) return;
  panel(byId("curve"), {
    questions: () => ({ curve: { ...pick("model", "iou"), curve: curveClass() }, counts: pick(...SETTING) }),
    looks: ["rule"],
    draw,
  });
  watch(() => drawK());
  addEventListener("resize", () => drawK());
}
