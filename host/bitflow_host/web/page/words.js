// The page's sentences in the reader's language. Each is written in English where it is used, and that is its key in
// the gettext catalogues. web/catalogue.py finds them, so give these functions the sentence itself, in quotes.

import { ownName } from "./own-name.js";
import { site } from "./site.js";

/**
 * A number is written as the language writes numbers, so give a seed or a year as a string. A list is joined by "and".
 * @typedef {Record<string, string | number | string[]>} Values
 * @typedef {{messages: Record<string, string | string[]>, pluralForms: number[]}} Catalogue
 */

const CHOSEN = ownName("language");
// It stands for a sentence's backticks, and shows as nothing. A backtick in a pupil's own text is then only a backtick.
const CODE_MARK = "\u2063";
const PLACE = /\{(\w+)\}/g;

/** The menu's choice, or else the first of the browser's languages that the page has. */
function chooseLanguage() {
  const wanted = [...navigator.languages];
  try {
    wanted.unshift(localStorage.getItem(CHOSEN) ?? "");
  } catch {
    // Storage is forbidden.
  }
  wanted.unshift(new URLSearchParams(location.search).get("language") ?? "");
  const offered = site.languages.map(({ code }) => code);
  return wanted.flatMap((code) => [code, code.split("-")[0]]).find((code) => offered.includes(code)) ?? "en";
}

/** As in "en" or "pt-BR". */
export const language = chooseLanguage();

/** @type {Catalogue | undefined} */
const catalogue =
  language === "en" ? undefined : await (await fetch(new URL(`languages/${language}.json`, import.meta.url))).json();
const numbers = new Intl.NumberFormat(language);
const lists = new Intl.ListFormat(language);

/** @param {string} code */
export function changeLanguage(code) {
  const address = new URL(location.href);
  try {
    localStorage.setItem(CHOSEN, code);
    address.searchParams.delete("language");
  } catch {
    address.searchParams.set("language", code);
  }
  history.replaceState(null, "", address);
  location.reload();
}

/** @param {Values[string]} value */
const written = (value) =>
  typeof value === "number" ? numbers.format(value) : Array.isArray(value) ? lists.format(value) : value;

/** @type {(sentence: string, values: Values) => string} */
const filled = (sentence, values) =>
  sentence.replaceAll("`", CODE_MARK).replace(PLACE, (place, name) => (name in values ? written(values[name]) : place));

/**
 * @param {string} english With a {name} for each value, and backticks round any code.
 * @param {Values} values
 */
export const t = (english, values = {}) => filled(String(catalogue?.messages[english] ?? english), values);

/** @param {string} english From the site's manifest, where web/catalogue.py finds it. */
export const translated = (english) => t(english);

/**
 * @param {string} one
 * @param {string} many
 * @param {Values & {count: number}} values `count` picks the form.
 */
export function plural(one, many, values) {
  const forms = catalogue?.messages[one];
  const { count } = values;
  if (!catalogue || !Array.isArray(forms)) return filled(count === 1 ? one : many, values);
  // No language's rule looks further than the last two digits. A fraction takes the form of 2.
  return filled(forms[catalogue.pluralForms[count < 100 ? count : 100 + (count % 100)] ?? 1], values);
}

/**
 * A sentence with elements in it, such as a link, as children for an element.
 * @param {string} english
 * @param {Record<string, Values[string] | Node>} values
 * @returns {(string | Node)[]}
 */
export function rich(english, values) {
  return t(english)
    .split(PLACE)
    .flatMap((part, at) => {
      const value = values[part];
      return at % 2 ? [value instanceof Node ? value : written(value)] : withCode(part);
    });
}

/**
 * Children for an element, with what a sentence had between backticks as code.
 * @param {string} worded From `t` or `plural`.
 */
export function withCode(worded) {
  const asCode = (/** @type {string} */ text) => Object.assign(document.createElement("code"), { textContent: text });
  return worded
    .split(CODE_MARK)
    .map((part, at) => (at % 2 ? asCode(part) : part))
    .filter(Boolean);
}

/**
 * Markup needs no marks. An element's own text is one sentence, in which the elements between its first and last
 * words are {1}, {2} and so on. Those stay the same elements. Nothing under translate="no" is touched.
 * @param {Element} parent
 */
function translateMarkup(parent) {
  if (parent.getAttribute("translate") === "no") return;
  for (const name of site.wordedAttributes) {
    const english = parent.getAttribute(name);
    if (english) parent.setAttribute(name, t(english));
  }
  const nodes = [...parent.childNodes].filter((node) => !(node instanceof Comment));
  const hasWords = nodes.map((node) => node instanceof Text && Boolean(node.data.trim()));
  const [first, end] = [hasWords.indexOf(true), hasWords.lastIndexOf(true) + 1];
  if (end) {
    const own = nodes.slice(first, end);
    /** @type {Node[]} */
    const inner = own.filter((node) => node instanceof Element);
    const text = own.map((node) => (node instanceof Text ? node.data : `{${inner.indexOf(node) + 1}}`)).join("");
    const [, before, english, after] = /^( ?)(.*?)( ?)$/.exec(text.replace(/[ \t\r\n]+/g, " ")) ?? [];
    const worded = rich(english, Object.fromEntries(inner.map((node, at) => [at + 1, node])));
    parent.replaceChildren(...nodes.slice(0, first), before, ...worded, after, ...nodes.slice(end));
  }
  for (const child of parent.children) translateMarkup(child);
}

if (catalogue) translateMarkup(document.documentElement);
document.documentElement.lang = language;
