// The shown model's figures, classes and choices. Another model has others, so it reloads the page.

import { source } from "page/source.js";
import { pick, state, watch } from "page/state.js";

const shownModel = () => state.model ?? "0";
const model = shownModel();
const asked = await source.ask("overview", pick("model"));
export const overview = asked.refusal ? await source.ask("overview", {}) : asked;
watch(() => shownModel() === model || location.reload());

const names = new Map(overview.labels.map((label, place) => [label, overview.classes.rows[place][0].text]));
export const className = (label) => names.get(Number(label)) ?? `class ${label}`;
export const curveClass = () => state.curve ?? String(overview.labels[0]);
