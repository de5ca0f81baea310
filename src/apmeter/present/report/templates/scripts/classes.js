// The class table: its figures, and its counts at the score.

import { button, byId, fill, note, whole } from "page/dom.js";
import { cellText } from "page/links.js";
import { overview } from "page/overview.js";
import { SETTING, panel } from "page/panel.js";
import { go, pick, state } from "page/state.js";
import { table, valueOf } from "page/tables.js";

const OBJECTS = 1;
const FIGURE = 3;
const collator = new Intl.Collator(undefined, { numeric: true });

// In the address, 4 sorts by the fourth column, and -4 from the top down.
const sorting = () => Number(state.sort) || -(OBJECTS + 1);

function sorted(rows) {
  const [column, sign] = [Math.abs(sorting()) - 1, Math.sign(sorting())];
  if (!column) return rows.toSorted((a, b) => sign * collator.compare(cellText(a[0]), cellText(b[0])));
  const keyed = rows.map((row) => [valueOf(row[column] ?? ""), row]);
  // An undefined figure goes last either way.
  keyed.sort(([a], [b]) => isNaN(a) - isNaN(b) || sign * (a - b) || 0);
  return keyed.map(([, row]) => row);
}

function makeSortable(heading, column) {
  const isChosen = Math.abs(sorting()) === column + 1;
  const next = isChosen ? -sorting() : column ? -(column + 1) : 1;
  if (isChosen) heading.setAttribute("aria-sort", sorting() > 0 ? "ascending" : "descending");
  fill(heading, button({ class: "plain", "data-key": `sort ${column}`, onclick: () => go({ sort: String(next) }) }, heading.textContent));
}

function draw(counts) {
  const wanted = (state.find ?? "").trim().toLowerCase();
  const rows = overview.classes.rows.map((row, place) => {
    const [tp, fp] = [counts.tp[place], counts.fp[place]];
    const cells = Object.entries({ TP: tp, FP: fp, FN: valueOf(row[OBJECTS]) - tp });
    return [...row, ...cells.map(([kind, count]) => (count ? { text: whole(count), to: { ...row[0].to, kind } } : "0"))];
  });
  const element = table({
    ...overview.classes,
    header: [...overview.classes.header, "TP", "FP", "FN"],
    rows: sorted(rows.filter((row) => cellText(row[0]).toLowerCase().includes(wanted))),
  });
  if (!element) return note("There is no such class.");
  element.querySelectorAll("thead th").forEach(makeSortable);
  for (const { cells } of element.querySelectorAll("tbody tr")) {
    cells[FIGURE].classList.add("bar");
    cells[FIGURE].style.setProperty("--share", `${100 * Number(cells[FIGURE].textContent) || 0}%`);
  }
  return [element, note(`${overview.class_note} TP, FP and FN are at ${counts.setting}.`)];
}

export function setUpClasses() {
  panel(byId("classes"), { questions: () => ({ counts: pick(...SETTING) }), looks: ["find", "sort"], draw });
}
