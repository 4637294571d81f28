// "My programs": every program that ran, was replaced in the box, or was taken off a board.

import { readable, toArray, toText } from "../board/bytes.js";
import { byId, download } from "../dom.js";
import { showKept } from "../kept-list.js";
import { distinctName, fileStem, shortened } from "../names.js";
import { readEverywhere } from "../storage.js";
import { t } from "../words.js";

/** @typedef {{name: string, bytes: string, time: number}} Kept The bytes of a board's file need not be UTF-8. */

const LONGEST_NAME = 40;

/** @param {string} bytes */
const linesOf = (bytes) =>
  readable(bytes)
    .split("\n")
    .map((line) => line.trim());

/** @type {(name: string, bytes: string) => void} */
export function saveProgram(name, bytes) {
  download(`${fileStem(name.replace(/\.py$/i, "")) || "program"}.py`, toArray(bytes));
}

export class Shelf {
  #desk;

  /**
   * @param {import("../desk.js").Desk} desk
   * @param {(program: import("../site.js").Program) => void} bringBack
   */
  constructor(desk, bringBack) {
    this.#desk = desk;
    const entries = () =>
      this.programs.map(({ name, bytes, time }) => ({
        name,
        time,
        preview: readable(bytes),
        bringBack: () => bringBack({ name, text: toText(bytes) }),
        save: () => saveProgram(name, bytes),
        remove: () => this.#remove(bytes),
      }));
    const explanation = t("Each program that works is kept here, in this browser. Save one to keep it for good.");
    byId("open-shelf").onclick = () => showKept(t("My programs"), explanation, entries);
    this.#showCount();
  }

  /** @returns {Kept[]} The oldest first. */
  get programs() {
    return this.#desk.get("programs") ?? [];
  }

  /** @param {string} bytes */
  has(bytes) {
    return this.programs.some((kept) => kept.bytes === bytes);
  }

  /**
   * The programs that need not be read off a board: those that any desk has, or last sent. The last pupil's is then
   * not shown to this one, and neither is an attempt that failed.
   * @returns {Promise<string[]>}
   */
  async keptByAnyone() {
    const [shelves, sent] = await Promise.all(["programs", "sent"].map((key) => readEverywhere(key).catch(() => [])));
    const kept = [...this.programs, ...shelves.flat()].map(({ bytes }) => bytes);
    return [...kept, ...sent, this.#desk.get("sent") ?? ""];
  }

  /**
   * Gives false if the browser would not store it.
   * @param {string} name If it is empty, the program is named after what is new in it.
   * @param {string} bytes
   */
  keep(name, bytes) {
    const others = this.programs.filter((kept) => kept.bytes !== bytes);
    const stem = name.trim() || this.programs.find((kept) => kept.bytes === bytes)?.name || whatIsNew(bytes, others);
    return this.#store([...others, { name: distinctName(stem, others), bytes, time: Date.now() }]);
  }

  /**
   * Keeps a program that has just started, and gives a function that takes it back if it then goes wrong.
   * @type {(name: string, bytes: string) => () => void}
   */
  keepOnTrial(name, bytes) {
    const wasKept = this.has(bytes);
    this.#desk.set("sent", bytes);
    this.keep(name, bytes);
    return () => wasKept || this.#remove(bytes);
  }

  /**
   * Keeps a board's own program before it is erased, as a download if the browser will not store it.
   * @param {string} bytes
   */
  async keepFromBoard(bytes) {
    if (!(await this.keep(t("From the board"), bytes))) saveProgram("main", bytes);
  }

  /** @param {string} bytes */
  #remove(bytes) {
    this.#store(this.programs.filter((kept) => kept.bytes !== bytes));
  }

  /** @param {Kept[]} programs */
  #store(programs) {
    const stored = this.#desk.set("programs", programs);
    this.#showCount();
    return stored;
  }

  #showCount() {
    byId("shelf-count").textContent = String(this.programs.length);
  }
}

/** @type {(bytes: string, others: Kept[]) => string} */
function whatIsNew(bytes, others) {
  const seen = new Set(others.flatMap((kept) => linesOf(kept.bytes)));
  const telling = linesOf(bytes).filter((line) => /\p{L}/u.test(line) && !/^(import|from|while True)\b/.test(line));
  const line = telling.find((line) => !seen.has(line)) ?? telling[0] ?? t("Program");
  return shortened(line.replace(/^#+ *|"""/g, ""), LONGEST_NAME);
}
