// The dialog that lists kept things: programs, conversations, or texts and their models.

import { byId, confirmed, dayAndTime, dialogById, element } from "./dom.js";
import { t } from "./words.js";

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {number} time
 * @property {string} preview
 * @property {() => void} [bringBack]
 * @property {() => void} save As a file.
 * @property {() => void} remove
 */

const dialog = dialogById("shelf");
byId("close-shelf").onclick = () => dialog.close();

/**
 * @param {string} title
 * @param {string} explanation What is kept here.
 * @param {() => Entry[]} entries The oldest first.
 */
export function showKept(title, explanation, entries) {
  const draw = () => byId("kept").replaceChildren(...entries().map(item).reverse());

  /** @param {Entry} entry */
  function item({ name, time, preview, bringBack, save, remove }) {
    /** @type {(action: string, onclick: () => void, className?: string) => HTMLElement} */
    const button = (action, onclick, className = "") =>
      element("button", { type: "button", ariaLabel: `${action}: ${name}`, className, onclick }, action);
    const closeAndBringBack = () => {
      dialog.close();
      bringBack?.();
    };
    const askAndRemove = async () => {
      if (!(await confirmed(t("Delete “{name}” for good?", { name }), t("Delete")))) return;
      remove();
      draw();
      byId("close-shelf").focus();
    };
    const when = element("span", { className: "small" }, dayAndTime(time));
    const heading = element("summary", {}, element("bdi", {}, name), " ", when);
    return element(
      "li",
      {},
      element("details", {}, heading, element("pre", {}, preview)),
      element(
        "div",
        { className: "row" },
        bringBack ? button(t("Bring back"), closeAndBringBack) : "",
        button(t("Save"), save, "quiet"),
        button(t("Delete"), askAndRemove, "quiet"),
      ),
    );
  }

  byId("shelf-title").textContent = title;
  byId("shelf-explanation").textContent = explanation;
  draw();
  dialog.showModal();
}
