// One pupil's text and model. They are on the desk from the moment that they change.

/**
 * @typedef {object} Source
 * @property {string} text
 * @property {string} split "", or one of the choices in the Text view
 * @property {{ name: string, data: string }} [file] in base64: a file that the box cannot show, used in place of it
 * @property {Record<string, unknown>} [answers] to the reader's questions
 *
 * @typedef {{ text: string, isCopied: boolean }} Sample
 *
 * @typedef {object} Trained
 * @property {string} weights a weights.bin, in base64
 * @property {number} steps as planned
 * @property {number[]} losses one for each step that was run
 * @property {Sample[]} samples
 * @property {string} summary
 * @property {string} [startedFrom] the shipped model that was fine-tuned, if it may not have been `base`
 * @property {Source} source what it learnt from
 */

/** Sends "source" and "model" when they change. */
export class Project extends EventTarget {
  #desk;

  /** @param {import("../desk.js").Desk} desk */
  constructor(desk) {
    super();
    this.#desk = desk;
  }

  /** @returns {Source} */
  get source() {
    return this.#desk.get("trainer.source") ?? { text: "", split: "" };
  }

  set source(source) {
    this.#keep("source", source);
  }

  /** @returns {Trained | undefined} */
  get model() {
    return this.#desk.get("trainer.model");
  }

  set model(model) {
    this.#keep("model", model);
  }

  /** @returns {string} */
  get name() {
    return this.#desk.get("trainer.name") ?? "my-model";
  }

  set name(name) {
    this.#keep("name", name);
  }

  /** The name, safe to start a file's. */
  get fileStem() {
    return this.name.replace(/[^\p{L}\p{M}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "") || "my-model";
  }

  get hasText() {
    return Boolean(this.source.file || this.source.text.trim());
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  #keep(key, value) {
    this.#desk.set(`trainer.${key}`, value);
    this.dispatchEvent(new Event(key));
  }
}

/** @param {Source} source */
export const sizeOf = (source) => (source.file ? 0 : new TextEncoder().encode(source.text).length);

/**
 * What stops this text from being sent to the trainer, if anything.
 * @param {Source} source
 * @param {import("./trainer-link.js").TrainerSite} site
 */
export const sizeProblem = (source, site) => (sizeOf(source) > site.largestText ? site.tooLarge : undefined);

/** @param {string} base64 */
export const fromBase64 = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

/** @param {Uint8Array} bytes */
export const toBase64 = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
