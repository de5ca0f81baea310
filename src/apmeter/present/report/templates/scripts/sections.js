// The parts of the page that are a heading, a table and a note.

import { byId, fill, html, note, whole } from "page/dom.js";
import { cellContent } from "page/links.js";
import { className, curveClass, overview } from "page/overview.js";
import { SETTING, fixedNote, panel } from "page/panel.js";
import { pick } from "page/state.js";
import { matrix, table } from "page/tables.js";

const title = (text) => html("h2", {}, text);
const cards = (entries) =>
  html("dl", { class: "figures" }, entries.map(([name, value, meaning]) =>
    html("div", { title: meaning }, html("dt", {}, name), html("dd", {}, cellContent(value)))));

function summary() {
  const [first, ...others] = overview.figures;
  const meanings = table({ header: ["Figure", "Value", "Meaning"], rows: others });
  meanings?.querySelector("table").classList.remove("folded");
  meanings?.querySelector(".unfold")?.remove();
  return [
    note(overview.headline),
    first
      ? html("p", { class: "lead" }, html("b", {}, first[0]), html("strong", {}, first[1]), `${first[2]}, at any score`)
      : html("p", {}, "There are no objects to find, so every figure is undefined."),
    overview.levels ? table(overview.levels) : meanings && html("details", {}, html("summary", {}, others.map(([name, value]) => `${name}\u00a0${value}`).join(" · ")), meanings),
    overview.notices.map(([code, message]) => html("p", { class: "notice" }, html("code", {}, code), message)),
  ];
}

function classErrors({ setting, kinds, classes }) {
  const label = curveClass();
  const rows = (classes[overview.labels.indexOf(Number(label))] ?? []).map(([count, cost], place) => [
    kinds[place],
    cost,
    count ? { text: whole(count), to: { class: label, kind: kinds[place], all: "1" } } : "0",
  ]);
  return [html("h3", {}, `The errors of ${className(label)} at ${setting}`), table({ header: ["Error", "AP cost", "Count"], rows })];
}

export function setUpSections() {
  fill(byId("summary"), summary());
  byId("signature").textContent = overview.signature;
  const section = (id, topic, draw, ...more) =>
    panel(byId(id), { questions: () => ({ [topic]: pick(...SETTING, ...more) }), draw });

  section("counts", "counts", (counts) => [
    html("h3", {}, `All classes at ${counts.setting}`),
    cards(Object.entries(counts.overall)),
    counts.notes && html("p", { class: "notice" }, counts.notes),
  ]);
  section("slices", "slices", (found) => [table(found.table), note(found.note), fixedNote()], "by");
  section("worst-images", "worst_images", (found) => [title(found.title), table(found.table), fixedNote()]);
  if (!overview.has_shapes) {
    for (const id of ["errors", "confusion", "missing-labels"]) byId(id).hidden = true;
    return;
  }
  if (overview.models.length > 1) {
    byId("rivals").hidden = false;
    section("rivals", "rivals", (found) => [title(found.title), table(found.table)]);
  }
  section("errors", "errors", (found) => [title(found.title), table(found.table), note(found.note), fixedNote()]);
  section("confusion", "confusion", (found) => [
    title(found.title),
    html("p", {}, found.accuracy),
    matrix(found.matrix),
    table(found.mix_ups),
    note(found.note),
    fixedNote(),
  ]);
  section("missing-labels", "missing_labels", (found) => [
    title(found.title),
    html("p", {}, "Where nothing is labelled: ", cellContent(found.total), ". The surest may be objects that lack a label."),
    table(found.table),
    fixedNote(),
  ]);
  panel(byId("class-errors"), { questions: () => ({ class_errors: pick("model", "iou") }), looks: ["curve"], draw: classErrors });
}
