// The shown model's figures, classes and choices.

import { source } from "page/source.js";
import { pick, state } from "page/state.js";

const asked = await source.ask("overview", pick("model"));
export const overview = asked.refusal ? await source.ask("overview", {}) : asked;

const names = new Map(overview.labels.map((label, place) => [label, overview.classes.rows[place][0].text]));
export const className = (label) => names.get(Number(label)) ?? `class ${label}`;
export const curveClass = () => state.curve ?? String(overview.labels[0]);
