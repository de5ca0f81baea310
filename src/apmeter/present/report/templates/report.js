"use strict";
// Class names reach the page only as text nodes, and never the charts, whose labels are markup.

const element = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
const figure = (value) => (Number.isFinite(value) ? value.toFixed(4) : "n/a");
const CHART_SETTINGS = { responsive: true, displayModeBar: false };
const MOST_MARKERS = 60;
let data;

function unpacked(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function chartLayout(xaxis, yaxis) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true };
  return {
    font: { family: getComputedStyle(document.body).fontFamily, color: colour("ink"), size: 12 },
    margin: { l: 50, r: 10, t: 10, b: 40 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
}

// The running counts at each cut of a class's ranking. The data holds changes by cut and by threshold.
function curvePoints(entry, iou) {
  let tp = 0;
  let judged = 0;
  return entry.thresholds.map((threshold, cut) => {
    for (let lower = 0; lower <= iou; lower++) {
      tp += entry.tp[lower][cut];
      judged += entry.judged[lower][cut];
    }
    const fp = judged - tp;
    const f1 = (2 * tp) / (tp + fp + entry.objects);
    return { threshold, tp, fp, f1, precision: tp / (tp + fp), recall: tp / entry.objects };
  });
}

// The envelope's corners, from left to right.
function envelopeCorners(points) {
  const corners = [];
  for (const point of [...points].reverse()) {
    if (point.precision > (corners[0]?.precision ?? 0)) corners.unshift(point);
  }
  return corners;
}

// Where a rule's sample is drawn. AP itself comes with the data.
function sampleHeight(rule, level, corners, last) {
  const step = corners.find(({ recall }) => (rule.after_step ? recall > level : recall >= level));
  if (step) return step.precision;
  return rule.tail === "line" && last?.recall < 1 ? (last.precision * (1 - level)) / (1 - last.recall) : 0;
}

function curveTraces(points, rule, thinned) {
  const corners = envelopeCorners(points);
  const envelope = {
    name: "Envelope",
    x: [0, ...corners.flatMap(({ recall }) => [recall, recall])],
    y: [...corners.flatMap(({ precision }) => [precision, precision]), 0],
    mode: "lines",
    line: { color: colour("blue"), width: 2 },
    fill: "tozeroy",
    fillcolor: "rgba(43, 108, 176, 0.13)",
    hoverinfo: "skip",
  };
  const zigzag = {
    name: "Precision@K",
    x: points.map(({ recall }) => recall),
    y: points.map(({ precision }) => precision),
    customdata: points.map(({ tp, fp }) => tp + fp),
    mode: points.length > MOST_MARKERS ? "lines" : "lines+markers",
    line: { color: colour("ink"), width: 1, shape: thinned ? "vh" : "linear" },
    marker: { size: 4 },
    hovertemplate: "K = %{customdata:,}<br>precision %{y:.4f}<br>recall %{x:.4f}<extra></extra>",
  };
  const samples = {
    name: `${rule.levels.length} samples`,
    x: rule.levels,
    y: rule.levels.map((level) => sampleHeight(rule, level, corners, points.at(-1))),
    mode: "markers",
    marker: { color: colour("orange"), symbol: "diamond", size: rule.levels.length < 30 ? 10 : 5 },
    hoverinfo: "skip",
  };
  return [envelope, zigzag, samples];
}

class CurvePanel {
  constructor(names, onChoose) {
    const fill = (id, labels, chosen) => {
      element(id).append(...labels.map((label, index) => new Option(label, index)));
      element(id).value = chosen;
    };
    fill("class", names, data.first);
    fill("iou", data.ious, data.iou);
    fill("rule", data.rules.map(({ name }) => name), data.rule);
    this.onChoose = onChoose;
    element("class").onchange = () => this.choose(Number(element("class").value));
    element("iou").onchange = element("rule").onchange = () => this.update(false);
    element("cut").oninput = () => this.draw();
  }

  choose(index) {
    element("class").value = index;
    this.entry = data.classes[index];
    this.update(true);
    this.onChoose(index);
  }

  update(toBestF1) {
    const [iou, rule] = [element("iou").value, element("rule").value];
    const points = curvePoints(this.entry, iou);
    this.stops = points.filter(({ threshold }) => threshold !== null).reverse();
    const defined = points.filter(({ precision, recall }) => !Number.isNaN(precision + recall));
    this.traces = curveTraces(defined, data.rules[rule], this.entry.thinned);
    element("ap").textContent = figure(this.entry.ap[rule][iou]);
    element("thinned").hidden = !this.entry.thinned;
    element("cut").max = Math.max(this.stops.length - 1, 0);
    element("cut").disabled = this.stops.length < 2;
    if (toBestF1) {
      const merits = this.stops.map(({ f1 }) => f1 || 0);
      element("cut").value = Math.max(merits.indexOf(Math.max(...merits)), 0);
    }
    this.draw();
  }

  draw() {
    const point = this.stops[element("cut").value] ?? { tp: 0, fp: 0, recall: 0, f1: 0 };
    element("threshold").textContent = point.threshold ?? "n/a";
    const counts = { tp: point.tp, fp: point.fp, fn: this.entry.objects - point.tp };
    for (const [id, count] of Object.entries(counts)) element(id).textContent = count.toLocaleString("en");
    for (const id of ["precision", "recall", "f1"]) element(id).textContent = figure(point[id]);
    const marker = {
      name: "Threshold",
      x: [point.recall],
      y: [point.precision],
      mode: "markers",
      marker: { color: colour("red"), size: 13, line: { color: "white", width: 2 } },
      hoverinfo: "skip",
    };
    const axis = (text) => ({ title: { text }, range: [-0.02, 1.03] });
    const layout = { ...chartLayout(axis("Recall"), axis("Precision")), uirevision: element("class").value };
    Plotly.react("curve", [...this.traces, marker], layout, CHART_SETTINGS);
  }
}

function drawErrors(index, name) {
  const bars = (costs, fill) => ({
    type: "bar",
    orientation: "h",
    y: data.errors.kinds,
    x: costs,
    marker: { color: colour(fill) },
    hovertemplate: "%{x:.4f}<extra></extra>",
  });
  const traces = [bars(data.errors.overall, "blue")];
  if (data.classes.length > 1) traces.push(bars(data.errors.classes[index], "orange"));
  element("own-key").hidden = traces.length < 2;
  element("error-class").textContent = name;
  const layout = chartLayout(
    { title: { text: "AP cost" }, rangemode: "nonnegative", fixedrange: true },
    { autorange: "reversed", ticksuffix: " ", fixedrange: true },
  );
  Plotly.react("errors", traces, { ...layout, showlegend: false }, CHART_SETTINGS);
}

function makeSortable(table, rows) {
  const headings = [...table.tHead.rows[0].cells];
  const collator = new Intl.Collator(undefined, { numeric: true });
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const rising = heading.getAttribute("aria-sort") ? heading.getAttribute("aria-sort") !== "ascending" : !column;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
      const sign = rising ? 1 : -1;
      const keyed = rows.map((row) => {
        const text = row.cells[column].textContent;
        return { row, text, value: Number(text.replaceAll(",", "")) };
      });
      // An undefined figure goes last either way.
      const byValue = (a, b) => isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value) || 0;
      keyed.sort(column ? byValue : (a, b) => sign * collator.compare(a.text, b.text));
      table.tBodies[0].replaceChildren(...keyed.map(({ row }) => row));
    };
  });
}

// scrollIntoView would move the whole page too.
function bringIntoView(row, list) {
  const place = row.offsetTop - list.scrollTop;
  if (place < row.offsetHeight || place > list.clientHeight - row.offsetHeight) {
    list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
}

function setUpClasses(table) {
  const rows = [...table.tBodies[0].rows];
  const names = rows.map((row) => row.cells[0].textContent);
  const apColumn = [...table.tHead.rows[0].cells].findIndex((cell) => cell.textContent === "AP");
  const panel = new CurvePanel(names, (index) => {
    table.querySelector(".chosen")?.classList.remove("chosen");
    rows[index].classList.add("chosen");
    bringIntoView(rows[index], table.parentElement);
    if (data.errors) drawErrors(index, names[index]);
  });
  rows.forEach((row, index) => {
    const cell = row.cells[apColumn];
    cell.classList.add("bar");
    cell.style.setProperty("--share", `${100 * Number(cell.textContent) || 0}%`);
    row.cells[0].title = names[index];
    row.onclick = () => panel.choose(index);
  });
  element("filter").oninput = ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    rows.forEach((row, index) => (row.hidden = !names[index].toLowerCase().includes(wanted)));
  };
  makeSortable(table, rows);
  panel.choose(data.first);
}

function setUpGallery(gallery) {
  for (const box of document.querySelectorAll("#worst input")) {
    box.onchange = () => {
      for (const shape of gallery.querySelectorAll("." + box.value)) shape.toggleAttribute("hidden", !box.checked);
    };
  }
  for (const image of gallery.children) {
    image.onclick = () => {
      image.classList.toggle("large");
      image.scrollIntoView({ block: "nearest" });
    };
    image.onkeydown = ({ key }) => key === "Enter" && image.onclick();
  }
}

unpacked(element("data").textContent).then((content) => {
  data = content;
  if (element("classes")) setUpClasses(element("classes"));
  if (element("gallery")) setUpGallery(element("gallery"));
});
