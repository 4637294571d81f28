// A desk holds one pupil's work. No two tabs share one, so neither can overwrite the other's.

import { byId } from "./dom.js";
import { ownName } from "./own-name.js";
import { readDesk, writeDesk } from "./storage.js";

export const newDeskId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/**
 * Takes a desk for as long as this page lives. Gives false if another tab has it, or if that cannot be known.
 * @param {string} id
 * @returns {Promise<boolean>}
 */
function claim(id, ifAvailable = true) {
  return new Promise((resolve) => {
    /** @param {Lock | null} lock */
    const hold = (lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    };
    if (navigator.locks) navigator.locks.request(ownName(id), { ifAvailable }, hold).catch(() => resolve(false));
    else resolve(false);
  });
}

export class Desk {
  #things;
  /** @type {Set<string>} */
  #unsaved;
  #isClosed = false;
  #lastSave = Promise.resolve(true);

  /**
   * @param {string} id
   * @param {Map<string, unknown>} things
   */
  constructor(id, things, isSaved = false) {
    this.id = id;
    this.#things = things;
    this.#unsaved = new Set(isSaved ? [] : things.keys());
  }

  /**
   * A new desk. It is stored when something on it first changes.
   * @param {string} name
   */
  static fresh(name, things = new Map()) {
    const id = newDeskId();
    claim(id);
    return new Desk(id, things.set("name", name));
  }

  /**
   * The desk, or a copy of it if another tab has it.
   * @param {string} id
   * @param {string} nameOfCopy
   */
  static async open(id, nameOfCopy) {
    const things = await readDesk(id);
    if (await claim(id)) return new Desk(id, things, true);
    const copy = Desk.fresh(nameOfCopy, things);
    await copy.#save();
    return copy;
  }

  /**
   * The desk that this tab had before a reload. The page before may not have let go of it yet.
   * @param {string} id
   */
  static async reopen(id) {
    claim(id, false);
    return new Desk(id, await readDesk(id), true);
  }

  /** @returns {string} */
  get name() {
    return this.get("name") ?? "";
  }

  /**
   * @param {string} key
   * @returns {any}
   */
  get(key) {
    return this.#things.get(key);
  }

  /**
   * Gives false, and says so on the page, if the browser would not keep it. It then lasts as long as the page.
   * @param {string} key
   * @param {unknown} value
   */
  set(key, value) {
    this.#things.set(key, value);
    this.#unsaved.add(key);
    this.#lastSave = this.#save();
    return this.#lastSave;
  }

  /** Whether the browser has stored every change. */
  isKept() {
    return this.#lastSave;
  }

  /** Nothing more is stored, so that work in progress cannot bring back what has been cleared. */
  close() {
    this.#isClosed = true;
  }

  async #save() {
    if (this.#isClosed) return true;
    const entries = [...this.#things].filter(([key]) => this.#unsaved.has(key));
    this.#unsaved.clear();
    try {
      await writeDesk(this.id, entries);
      byId("not-stored").hidden = true;
      return true;
    } catch {
      for (const [key] of entries) this.#unsaved.add(key);
      byId("not-stored").hidden = false;
      return false;
    }
  }
}
