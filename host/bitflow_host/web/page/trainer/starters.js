// The example texts, in the reader's language if there are any.

import { language, t } from "../words.js";

/**
 * @typedef {object} Starter
 * @property {string} name of its model
 * @property {string} title
 * @property {string} ask something to type under Try
 * @property {import("./source.js").Source} source
 */

/** @param {string} code */
const fetchIn = (code) =>
  fetch(new URL(`./starters/${code}.json`, import.meta.url)).then((response) => response.json());

/** @type {Starter[]} The first of each kind is the one that the Choose view offers. */
export const STARTERS = await fetchIn(language).catch(() => fetchIn("en"));

/**
 * @param {Starter} starter
 * @param {import("./main.js").Workshop} workshop
 */
export function startFrom({ name, ask, source }, { intake }) {
  const message = t("A large language model wrote this example. Change it as you like.");
  intake.replace({ name, prompt: ask, source: { ...source, isExample: true } }, message);
}
