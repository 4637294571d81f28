// Small pieces that several of the trainer's views use.

import { element, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { isDownloaded } from "./download.js";

/**
 * @param {string} id
 * @param {string} label
 * @param {() => unknown} onclick
 */
export const button = (id, label, onclick, className = "") =>
  element("button", { id, type: "button", onclick, className }, label);

/** @param {string} id */
export const statusLine = (id) => element("p", { id, className: "status", role: "status" });

/** @type {(text: string, control: HTMLElement) => HTMLElement} */
export const labelled = (text, control) => element("label", { className: "row labelled" }, text, control);

/** @param {string} text */
export const small = (text) => element("p", { className: "small" }, text);

/**
 * Does some work, and shows its Problem if it has one.
 * @param {HTMLElement} status
 * @param {() => Promise<unknown>} work
 */
export async function reporting(status, work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    tell(status, error.message, true);
  }
}

/**
 * Gives a function that runs `work`. Calls that come while it is running become one more run afterwards.
 * @param {() => Promise<unknown>} work
 */
export function oneAtATime(work) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}

/**
 * Says what the first use will download, shows its progress, and then goes away.
 * @param {import("./trainer-link.js").TrainerLink} trainer
 */
export function loadingNotice(trainer) {
  const bytes = Object.values(trainer.site.downloads).reduce((sum, file) => sum + file.bytes, 0);
  const [words, bar] = [
    element("span", { className: "small" }),
    element("progress", { ariaLabel: "Getting the trainer" }),
  ];
  const notice = element("div", { className: "loading" }, bar, words);
  const update = async () => {
    const { loading, isStarted } = trainer;
    const megabytes = (bytes / 1e6).toFixed(0);
    notice.hidden = isStarted;
    bar.hidden = loading === undefined;
    if (loading === undefined) {
      const isHere = await isDownloaded(trainer.site.downloads);
      if (trainer.loading !== undefined) return;
      words.textContent = isHere ? "" : `The first time, this downloads the trainer: ${megabytes} MB.`;
    } else if (loading < 1) {
      bar.value = loading;
      words.textContent = `Getting the trainer: ${((loading * bytes) / 1e6).toFixed(1)} of ${megabytes} MB`;
    } else {
      bar.removeAttribute("value");
      words.textContent = "Starting the trainer…";
    }
  };
  trainer.addEventListener("change", update);
  update();
  return notice;
}

/**
 * Text as its tokens, in two colours by turns.
 * @param {string[]} pieces
 */
export const tokens = (pieces) =>
  pieces.map((piece, at) => element("span", { className: at % 2 ? "token other" : "token" }, piece));
