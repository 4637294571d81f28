// Small pieces that several of the trainer's views use.

import { element, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { language, t } from "../words.js";

/**
 * @param {string} id
 * @param {string} label
 * @param {() => unknown} onclick
 */
export const button = (id, label, onclick, className = "") =>
  element("button", { ...(id && { id }), type: "button", onclick, className }, label);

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
export function loadingNotice(trainer, { isQuietBefore = false } = {}) {
  const bytes = Object.values(trainer.site.downloads).reduce((sum, file) => sum + file.bytes, 0);
  const [words, bar] = [
    element("span", { className: "small" }),
    element("progress", { ariaLabel: t("Getting the trainer") }),
  ];
  const notice = element("div", { className: "loading" }, bar, words);
  const update = async () => {
    const { loading, isStarted } = trainer;
    const megabytes = Math.round(bytes / 1e6);
    notice.hidden = isStarted || (isQuietBefore && loading === undefined);
    bar.hidden = loading === undefined;
    if (loading === undefined) {
      const isHere = await trainer.isDownloaded();
      if (trainer.loading !== undefined) return;
      words.textContent = isHere ? "" : t("The first time, this downloads the trainer: {megabytes} MB.", { megabytes });
    } else if (loading < 1) {
      bar.value = loading;
      words.textContent = t("Getting the trainer: {done} of {megabytes} MB", {
        done: Math.floor(loading * megabytes),
        megabytes,
      });
    } else {
      bar.removeAttribute("value");
      words.textContent = t("Starting the trainer…");
    }
  };
  trainer.addEventListener("change", update);
  update();
  return notice;
}

/**
 * Shows how far a run has got, while there is one.
 * @param {import("./training.js").Training} training
 */
export function trainingBar(training) {
  const bar = element("progress", { className: "grow", ariaLabel: t("Training"), hidden: true });
  training.addEventListener("change", () => {
    const { run } = training;
    bar.hidden = !run;
    if (run?.steps) bar.value = run.losses.length / run.steps;
    else bar.removeAttribute("value");
  });
  return bar;
}

export const copiedMark = () => element("span", { className: "badge copied" }, t("copied from your text"));

/**
 * Fills an element as a bar, with a name and a percentage.
 * @type {(bar: HTMLElement, name: HTMLElement, share: number) => HTMLElement}
 */
export function shareBar(bar, name, share) {
  const percent = share.toLocaleString(language, { style: "percent", maximumFractionDigits: share < 0.0995 ? 1 : 0 });
  bar.append(name, element("data", { value: String(share) }, percent));
  bar.classList.add("bar");
  bar.style.setProperty("--share", `${100 * share}%`);
  return bar;
}

/**
 * Text as its tokens, in two colours by turns.
 * @param {string[]} pieces
 */
export const tokens = (pieces) =>
  pieces.map((piece, at) => element("span", { className: at % 2 ? "token other" : "token" }, piece));
