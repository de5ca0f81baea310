// Where the answers come from: this file itself, or the server.

import { byId } from "page/dom.js";
import { storedSource } from "page/stored.js";

const NO_SERVER = "apmeter view doesn't answer. If it has stopped, start it again and open its new address.";

export async function request(path, words, options) {
  try {
    return await (await fetch(`${path}?${new URLSearchParams(words)}`, options)).json();
  } catch {
    return { refusal: NO_SERVER };
  }
}

// Several parts of the page need the same answer, so each topic's last one is kept.
const lastAsked = new Map();

function ask(topic, words) {
  const key = JSON.stringify(words);
  if (lastAsked.get(topic)?.key !== key) lastAsked.set(topic, { key, answer: request(`ask/${topic}`, words) });
  return lastAsked.get(topic).answer;
}

const served = {
  isStored: false,
  ask,
  picture: (address) => address,
};

export const source = byId("data") ? await storedSource(byId("data"), byId("pictures")) : served;
