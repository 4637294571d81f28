import { language, withCode } from "./words.js";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const buttonById = (id) => /** @type {HTMLButtonElement} */ (byId(id));
/** @param {string} id */
export const dialogById = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/** @param {number} time As from Date.now(). */
export const dayAndTime = (time) =>
  new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

/**
 * Takes a decimal point or a decimal comma. Gives NaN for anything else.
 * @param {string} text
 */
export function parseNumber(text) {
  const plain = text.normalize("NFKC").trim().replace(",", ".");
  return /^-?(\d+\.?\d*|\.\d+)$/.test(plain) ? Number(plain) : Number.NaN;
}

/**
 * Shows a message, with what its sentence had between backticks as code.
 * @param {HTMLElement} status
 * @param {string} message
 */
export function tell(status, message, isProblem = false) {
  status.replaceChildren(...withCode(message));
  status.classList.toggle("problem", isProblem);
}

/**
 * Asks a question whose safe answer is no.
 * @param {string} question
 * @param {string} yes The label of the button that agrees.
 * @returns {Promise<boolean>}
 */
export function confirmed(question, yes) {
  const dialog = dialogById("question");
  tell(byId("question-text"), question);
  byId("question-yes").textContent = yes;
  byId("question-yes").onclick = () => dialog.close("yes");
  byId("question-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}

/**
 * @param {string} name
 * @param {BlobPart} data
 */
export function download(name, data) {
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
}

/** @param {URL} address */
export function addStyles(address) {
  document.head.append(element("link", { rel: "stylesheet", href: address.href }));
}

/**
 * Makes a change, and scrolls to the end unless the reader has scrolled away from it.
 * @param {HTMLElement} box
 * @param {() => void} change
 */
export function keepingEndInView(box, change) {
  const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  change();
  if (wasAtEnd) box.scrollTop = box.scrollHeight;
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/gu;

/**
 * By most of its letters. `dir="auto"` goes by the first, and turns an English story about ليلى round.
 * @param {string} text
 */
export function directionOf(text) {
  const letters = text.replace(/\P{L}/gu, "");
  return 2 * letters.replace(RIGHT_TO_LEFT, "").length < letters.length ? "rtl" : "ltr";
}
