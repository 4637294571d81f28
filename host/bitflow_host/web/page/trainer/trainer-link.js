/** The page's end of the worker: starting it when first needed, asking it things, and surviving its failure. */

import { Problem } from "../problems.js";
import { isTooOld, TOO_OLD } from "../school/browser.js";
import { keepWhole } from "../school/offline-copy.js";
import { site } from "../site.js";
import { t } from "../words.js";
import { isDownloaded } from "./download.js";
import { problemFrom } from "./remarks.js";

/**
 * @typedef {Record<string, import("./download.js").Listed>} Listing
 * @typedef {object} TrainerSite what `web/trainer.py` lists
 * @property {Listing} downloads what it needs to start
 * @property {Listing} keptOffline what it fetches later, and must have with no network
 * @property {Listing} onDemand what it fetches later
 * @property {number} largestText in bytes
 * @property {string[]} models the shipped models that can be tried
 * @typedef {{ resolve: (result: any) => void, reject: (problem: Problem) => void, report?: (news: any) => void }} Waiting
 */

const OUT_OF_MEMORY = /memory|bad_alloc|allocat|\bOOM\b/i;
export const NO_LIBRARIES = t(
  "This copy of the page cannot train. Ask whoever set it up to install Node.js and run `bitflow web` again.",
);
export const NOT_DOWNLOADED = t(
  "The trainer did not download. Your text is safe. Check the network, reload this page and try again.",
);

/** @param {{ failed: string, cause: string }} failure */
function explain({ failed, cause }) {
  const lastLine = cause.trim().split("\n").pop() ?? ""; // of a traceback
  if (OUT_OF_MEMORY.test(lastLine)) {
    return t("This computer ran out of memory. Your text is safe. Close other tabs, and try again.");
  }
  if (failed === "download") return NOT_DOWNLOADED;
  if (lastLine.startsWith("CompileError")) return TOO_OLD;
  return t("The trainer stopped working ({cause}). Your text is safe. Try again, or use an up-to-date browser.", {
    cause: lastLine,
  });
}

/** Sends "change" whenever `loading` or `isStarted` does. */
export class TrainerLink extends EventTarget {
  /** @type {number | undefined} the share that has downloaded, while the trainer starts */
  loading;
  isStarted = false;
  /** @type {Worker | undefined} */
  #worker;
  /** @type {Promise<void> | undefined} */
  #starting;
  /** @type {Map<number, Waiting>} by request; the start is number 0 */
  #waiting = new Map();
  #lastId = 0;

  /** @param {TrainerSite} site */
  constructor(site) {
    super();
    this.site = site;
  }

  /** Whether starting would fetch nothing from another computer. */
  isDownloaded = async () => Boolean(site.bridge) || isDownloaded(this.site.downloads);

  start() {
    if (isTooOld || !site.hasLibraries) return Promise.reject(new Problem(isTooOld ? TOO_OLD : NO_LIBRARIES));
    this.#starting ??= new Promise((resolve, reject) => {
      this.#waiting.set(0, { resolve, reject });
      this.#worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
      this.#worker.onmessage = ({ data }) => this.#receive(data);
      this.#worker.onerror = ({ message }) =>
        this.#fail({ failed: message ? "running" : "download", cause: message ?? "" });
      this.#worker.postMessage({ site: this.site, keep: !site.bridge });
      this.#change(0, false);
    });
    return this.#starting;
  }

  /**
   * Rejects with a Problem. After `signal`, the request ends early and still gives its result.
   * @param {string} request
   * @param {object} given
   * @param {{ report?: (news: any) => void, signal?: AbortSignal }} [options]
   * @returns {Promise<any>}
   */
  async ask(request, given, { report, signal } = {}) {
    await this.start();
    const id = ++this.#lastId;
    const stop = () => this.#worker?.postMessage({ stop: id });
    this.#worker?.postMessage({ id, request, given });
    if (signal?.aborted) stop();
    signal?.addEventListener("abort", stop);
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject, report }));
  }

  /** @param {any} message */
  #receive(message) {
    if ("failed" in message) return this.#fail(message);
    if ("loading" in message) return this.#change(message.loading, false);
    if ("started" in message) {
      this.#change(undefined, true);
      keepWhole();
    }
    const id = message.id ?? 0;
    const waiting = this.#waiting.get(id);
    if ("news" in message) return waiting?.report?.(message.news);
    this.#waiting.delete(id);
    if ("problem" in message) waiting?.reject(problemFrom(message.problem));
    else waiting?.resolve(message.result);
  }

  /** Frees all the worker's memory. The next request starts another. */
  close() {
    this.#worker?.terminate();
    this.#worker = this.#starting = undefined;
    this.#change(undefined, false);
  }

  /** @param {{ failed: string, cause: string }} failure */
  #fail(failure) {
    this.close();
    for (const { reject } of this.#waiting.values()) reject(new Problem(explain(failure)));
    this.#waiting.clear();
  }

  /**
   * @param {number | undefined} loading
   * @param {boolean} isStarted
   */
  #change(loading, isStarted) {
    Object.assign(this, { loading, isStarted });
    this.dispatchEvent(new Event("change"));
  }
}
