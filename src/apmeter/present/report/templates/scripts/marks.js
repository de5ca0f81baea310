// Shapes that the reader marks for relabelling. The server keeps them, and writes their CSV.

import { byId, counted, html } from "page/dom.js";
import { SETTING } from "page/panel.js";
import { request, source } from "page/source.js";
import { pick, state } from "page/state.js";

let notes = {};
let saving = Promise.resolve();

const keyOf = (id) => `${state.model ?? 0}:${id}`;
export const isMarked = (id) => keyOf(id) in notes;

function show(answer) {
  const save = byId("save-marks");
  if (answer.refusal) return alert(answer.refusal);
  notes = answer;
  save.textContent = `Save ${counted(Object.keys(notes).length, "mark")} as CSV`;
  save.hidden = !Object.keys(notes).length;
  for (const each of document.querySelectorAll("[data-mark]")) each.classList.toggle("marked", isMarked(each.dataset.mark));
}

export function markControl(shape) {
  if (source.isStored) return null;
  const words = { ...pick(...SETTING, "all"), focus: shape.id };
  const box = html("input", { type: "checkbox", checked: isMarked(shape.id), "data-key": "mark" });
  const text = html("input", { type: "text", placeholder: "Note", "aria-label": "Note", maxlength: 2000, value: notes[keyOf(shape.id)], "data-key": "note" });
  const save = () => {
    const options = box.checked ? { method: "PUT", body: text.value } : { method: "DELETE" };
    saving = saving.then(() => request("marks", words, options)).then(show);
  };
  box.onchange = save;
  text.oninput = () => {
    box.checked = true;
    save();
  };
  return html("p", { id: "mark" }, html("label", { title: "Key: M" }, box, "Mark"), text);
}

if (!source.isStored) show(await request("marks", {}));
