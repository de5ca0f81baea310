import { button, classNames, html, note, whole } from "page/dom.js";
import { cellContent, cellText } from "page/links.js";

const FOLDED_ROWS = 12;
const MANY_COLUMNS = 7;
const WIDE_COLUMNS = 12;
const SHORT_NAME = 18;
const unfolded = new Set();

export const valueOf = (cell) => Number(cellText(cell).replaceAll(",", ""));
const isNumber = (cell) => cellText(cell) === "n/a" || !Number.isNaN(valueOf(cell));

// A long table shows its first rows on a screen, and all of them on paper.
export function table({ header, rows, left_out }) {
  if (!rows.length) return null;
  const sides = header.map((_, column) => (column && rows.every((row) => isNumber(row[column])) ? "number" : null));
  const line = (row) =>
    html("tr", {}, row.map((cell, column) =>
      column ? html("td", { class: sides[column] }, cellContent(cell)) : html("th", { scope: "row" }, cellContent(cell))));
  const name = header.join();
  const isFolded = rows.length > FOLDED_ROWS + 3 && !unfolded.has(name);
  const kind = { folded: isFolded, many: header.length >= MANY_COLUMNS, wide: header.length >= WIDE_COLUMNS };
  const element = html("table", { class: classNames(kind) },
    html("thead", {}, html("tr", {}, header.map((text, column) => html("th", { scope: "col", class: sides[column] }, text)))),
    html("tbody", {}, rows.map(line)));
  const unfold = ({ target }) => {
    unfolded.add(name);
    element.classList.remove("folded");
    element.tBodies[0].rows[FOLDED_ROWS].querySelector("button")?.focus();
    target.remove();
  };
  return html("div", {},
    html("div", { class: "scrolls" }, element),
    isFolded && button({ class: "unfold", onclick: unfold }, `Show all ${whole(rows.length)}`),
    note(left_out));
}

// Long names can't head a column, so then each class has a number.
export function matrix({ header, rows, left_out }) {
  const names = header.slice(1);
  const isUpright = names.every((name) => name.length <= SHORT_NAME);
  const line = ([name, ...cells], place) => {
    const total = cells.reduce((sum, cell) => sum + valueOf(cell), 0);
    const count = (cell, column) =>
      html("td", {
        class: classNames({ number: true, diagonal: column === place }),
        style: cell.to && `--heat: ${8 + (32 * valueOf(cell)) / total}%`,
        title: `Truth: ${name}. Predicted: ${names[column]}`,
      }, cell.to && cellContent(cell));
    return html("tr", {}, html("th", { scope: "row" }, isUpright ? name : `${place + 1}. ${name}`), cells.map(count));
  };
  const heading = (name, place) => html("th", { scope: "col" }, html("span", {}, isUpright ? name : String(place + 1)));
  return [
    html("div", { class: classNames({ matrix: true, scrolls: true, upright: isUpright }) },
      html("table", {}, html("thead", {}, html("tr", {}, html("td", { style: "border: 0" }), names.map(heading))), html("tbody", {}, rows.map(line)))),
    note(`Rows are the truth, and columns the predictions. ${left_out}`),
  ];
}
