// One pupil's text and model, and those that they had before. All are on the desk from the moment that they change.

import { fileStem } from "../names.js";
import { MAKES } from "./makes.js";
import { hasText, isSame } from "./source.js";

/**
 * @typedef {import("./source.js").Source | import("./source.js").Unread} Source
 * @typedef {{ prompt?: string, text: string, isCopied: boolean }} Sample
 *
 * @typedef {object} Trained
 * @property {string} weights a weights.bin, in base64
 * @property {number} steps as planned
 * @property {number[]} losses one for each step that was run
 * @property {Sample[]} samples
 * @property {import("./remarks.js").Report[]} [remarks]
 * @property {string} [summary] which releases before 0.5.0 stored in place of the remarks
 * @property {string} [startedFrom] the shipped model that was fine-tuned, if it may not have been `base`
 * @property {number | null} [closeness] that it was trained with, if the dial applies to its text
 * @property {Source} source what it learnt from
 *
 * @typedef {object} Work
 * @property {string} name empty until the pupil gives one
 * @property {Source} source
 * @property {Trained} [model]
 * @property {Trained} [otherModel] the one before, or a run that was stopped
 * @property {boolean} [withProgram] whether its hex has the pupil's program
 * @property {string} [prompt] what is typed under Try
 * @property {number} [id] by which a run finds the work that it began on
 *
 * @typedef {Work & { time: number }} Earlier
 */

const LONGEST_NAME = 32;
const PARTS = /** @type {const} */ (["id", "name", "source", "model", "otherModel", "withProgram", "prompt"]);

/** @param {Trained} model */
export const wasStopped = (model) => model.losses.length < model.steps;

/** @param {Source} source */
export const isExample = (source) => Boolean(source.kind && source.isExample);

/**
 * A run that was stopped never takes the place of one that finished.
 * @type {(work: Work, model: Trained) => Pick<Work, "model" | "otherModel">}
 */
function modelsWith(work, model) {
  if (work.model?.weights === model.weights) return { model, otherModel: work.otherModel };
  if (work.model && !wasStopped(work.model) && wasStopped(model)) return { model: work.model, otherModel: model };
  const isOtherBetter = work.model && wasStopped(work.model) && work.otherModel && !wasStopped(work.otherModel);
  return { model, otherModel: isOtherBetter ? work.otherModel : work.model };
}

/** Sends "source" and "model" when they change, and "work" first when all of it is replaced. */
export class Project extends EventTarget {
  #desk;

  /** @param {import("../desk.js").Desk} desk */
  constructor(desk) {
    super();
    this.#desk = desk;
  }

  /** @returns {Work} */
  get work() {
    const kept = Object.fromEntries(PARTS.map((part) => [part, this.#desk.get(`trainer.${part}`)]));
    return { ...kept, id: kept.id ?? 0, name: kept.name ?? "", source: kept.source ?? { text: "", split: "" } };
  }

  get source() {
    return this.work.source;
  }

  set source(source) {
    this.change({ source });
  }

  get model() {
    return this.work.model;
  }

  get name() {
    return this.nameOf(this.work);
  }

  set name(name) {
    this.change({ name });
  }

  get withProgram() {
    return this.work.withProgram ?? false;
  }

  set withProgram(withProgram) {
    this.change({ withProgram });
  }

  get fileStem() {
    return this.stemOf(this.work);
  }

  /**
   * Until it has its own, it is named after the desk, so that a class's files differ.
   * @param {Work} work
   */
  nameOf({ name, source }) {
    const byDesk = fileStem(`${this.#desk.name} ${source.kind ? MAKES[source.kind].title : ""}`);
    return name || [...byDesk].slice(0, LONGEST_NAME).join("");
  }

  /**
   * Its name, safe to start a file's.
   * @param {Work} work
   */
  stemOf(work) {
    return fileStem(this.nameOf(work)) || "my-model";
  }

  get isUpToDate() {
    return Boolean(this.model && isSame(this.model.source, this.source));
  }

  /** @returns {Earlier[]} The oldest first. */
  get earlier() {
    return this.#desk.get("trainer.earlier") ?? [];
  }

  set earlier(works) {
    this.#desk.set("trainer.earlier", works);
    this.dispatchEvent(new Event("earlier"));
  }

  /** @param {Partial<Work>} parts */
  change(parts) {
    for (const [part, value] of Object.entries(parts)) this.#desk.set(`trainer.${part}`, value);
    for (const part of Object.keys(parts)) this.dispatchEvent(new Event(part));
  }

  /**
   * Opens other work, which may be earlier work. Gives what was open if that was worth keeping, and so was kept.
   * @param {Work} next
   * @param {boolean} isUndo Then what is open came from a file or from other work, and has not been changed.
   */
  replace(next, isUndo = false) {
    const last = { ...this.work, time: Date.now() };
    const isWorthKeeping = last.model || (hasText(last.source) && !isExample(last.source) && !isUndo);
    /** @param {Work} work */
    const isLast = (work) =>
      work.model?.weights === last.model?.weights && !work.otherModel && isSame(work.source, last.source);
    const others = this.earlier.filter((work) => work.id !== next.id && !(isWorthKeeping && isLast(work)));
    if (isWorthKeeping || others.length < this.earlier.length)
      this.earlier = isWorthKeeping ? [...others, last] : others;
    this.dispatchEvent(new Event("work"));
    const id = next.id ?? Math.random();
    this.change({ ...Object.fromEntries(PARTS.map((part) => [part, next[part]])), id });
    return isWorthKeeping ? last : undefined;
  }

  /**
   * Gives a run's model to the work that it began on, even if other work has been opened since.
   * @type {(id: number | undefined, model: Trained) => void}
   */
  addModel(id, model) {
    if (id === this.work.id) this.change(modelsWith(this.work, model));
    else this.earlier = this.earlier.map((work) => (work.id === id ? { ...work, ...modelsWith(work, model) } : work));
  }

  swapModels() {
    this.change({ model: this.work.otherModel, otherModel: this.model });
  }
}

/** @param {string} base64 */
export const fromBase64 = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
