// The controls. Each writes to the address, and shows only what the address says.

import { byId, fill } from "page/dom.js";
import { showExamples } from "page/links.js";
import { className, curveClass, overview } from "page/overview.js";
import { SETTING } from "page/panel.js";
import { source } from "page/source.js";
import { cleared, go, pick, state, watch } from "page/state.js";

const SLIDER_STEPS = 100;

function select(id, options, shown, changes) {
  const element = byId(id);
  if (options) fill(element, options.map(([value, text]) => new Option(text, value)));
  element.onchange = () => go(changes(element.value));
  watch(() => (element.value = shown()));
  return element;
}

function scoreControl(element) {
  const [typed, slider] = element.querySelectorAll("input");
  const [low, high] = overview.score_range;
  const step = 10 ** Math.ceil(Math.log10((high - low) / SLIDER_STEPS) - 1e-9);
  const rounded = (value) => Number(value.toPrecision(12));
  Object.assign(slider, { min: rounded(Math.floor(low / step) * step), max: rounded(Math.ceil(high / step) * step), step });
  const choose = (score, isSmall) => go({ score: String(score), ...cleared("all", "page") }, { isSmall });

  // One drag is one entry in the history.
  let isDragged = false;
  slider.oninput = () => {
    choose(slider.value, isDragged);
    isDragged = true;
  };
  slider.onpointerdown = slider.onblur = () => (isDragged = false);
  typed.onchange = () => {
    const text = typed.value.trim().replace(",", ".");
    const isValid = Number.isFinite(Number(text));
    typed.setAttribute("aria-invalid", !isValid);
    if (isValid) choose(text && Number(text), false);
  };
  const reset = element.querySelector("button");
  reset.onclick = () => choose("", false);

  // With no score in the address, the one that applies comes with the counts.
  watch(async () => {
    const { score: asked, iou } = state;
    const score = asked ?? (await source.ask("counts", pick(...SETTING))).score;
    if (asked !== state.score || iou !== state.iou) return;
    typed.value = score ?? "";
    typed.placeholder = score === null ? "by class" : "";
    typed.removeAttribute("aria-invalid");
    slider.value = score ?? low;
    reset.disabled = !asked;
  });
}

export function setUpControls() {
  const numbered = (names) => names.map((name, place) => [place, name]);
  const classes = overview.labels.map((label) => [label, className(label)]);
  classes.sort((a, b) => a[1].localeCompare(b[1], undefined, { numeric: true }));

  select("model", numbered(overview.models), () => state.model ?? 0, (model) => ({ model, ...cleared("against", "page") }));
  byId("model").parentElement.hidden = overview.models.length < 2;
  byId("measure").textContent = overview.measure;
  select("iou", overview.ious.map((iou) => [iou, iou]), () => Number(state.iou ?? overview.iou), (iou) => ({ iou, page: "" }));
  byId("iou").parentElement.hidden = overview.ious.length < 2;
  select("theme", null, () => state.theme ?? "", (theme) => ({ theme }));
  watch(() => (document.documentElement.dataset.theme = state.theme ?? ""));
  select("curve-class", classes, curveClass, (curve) => ({ curve, k: "" }));
  select("by", numbered(overview.slicings), () => state.by ?? 0, (by) => ({ by }));
  select("class", [["", "All classes"], ...classes], () => state.class ?? "", (label) => ({ class: label, page: "" }));
  const kinds = select("kind", [["", ""], ...Object.entries(overview.kinds)], () => state.kind ?? "", (kind) => ({ kind, page: "" }));
  watch(() => (kinds.options[0].text = state.cell || state.scores ? "Any verdict" : "Mistakes"));

  const find = byId("find");
  find.oninput = () => go({ find: find.value }, { isSmall: true });
  watch(() => find.value === (state.find ?? "") || (find.value = state.find ?? ""));
  byId("skip").onclick = (event) => {
    event.preventDefault();
    showExamples();
    byId("examples").focus();
  };
  for (const id of ["score", "picture-score"]) scoreControl(byId(id));
}
