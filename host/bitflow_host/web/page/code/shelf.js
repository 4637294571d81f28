// "My programs": every program that was run, replaced in the box, or taken off a board.

import { readable, toArray, toText } from "../board/bytes.js";
import { byId, confirmed, dayAndTime, dialogById, download, element } from "../dom.js";
import { readEverywhere } from "../storage.js";

/** @typedef {{name: string, bytes: string, time: number}} Kept The bytes of a board's file need not be UTF-8. */

const LONGEST_NAME = 40;
const dialog = dialogById("shelf");

/** @param {string} bytes */
const linesOf = (bytes) =>
  readable(bytes)
    .split("\n")
    .map((line) => line.trim());

/** @type {(name: string, bytes: string) => void} */
export function saveProgram(name, bytes) {
  const stem = name
    .replace(/\.py$/i, "")
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .replace(/^-|-$/g, "");
  download(`${stem || "program"}.py`, toArray(bytes));
}

export class Shelf {
  #desk;
  #bringBack;

  /**
   * @param {import("../desk.js").Desk} desk
   * @param {(program: import("../site.js").Program) => void} bringBack
   */
  constructor(desk, bringBack) {
    this.#desk = desk;
    this.#bringBack = bringBack;
    byId("open-shelf").onclick = () => {
      this.#draw();
      dialog.showModal();
    };
    byId("close-shelf").onclick = () => dialog.close();
    this.#showCount();
  }

  /** @returns {Kept[]} The oldest first. */
  get programs() {
    return this.#desk.get("programs") ?? [];
  }

  /** The programs that any desk has. The last pupil's, left on the board, is then not shown to this one. */
  async keptByAnyone() {
    /** @type {Kept[][]} */
    const shelves = await readEverywhere("programs").catch(() => []);
    return [...this.programs, ...shelves.flat()].map(({ bytes }) => bytes);
  }

  /**
   * Gives false if the browser would not store it.
   * @param {string} name If it is empty, the program is named after what is new in it.
   * @param {string} bytes
   */
  keep(name, bytes) {
    const others = this.programs.filter((kept) => kept.bytes !== bytes);
    const stem = name.trim() || this.programs.find((kept) => kept.bytes === bytes)?.name || whatIsNew(bytes, others);
    const taken = new Set(others.map((kept) => kept.name));
    let unique = stem;
    for (let number = 2; taken.has(unique); number++) unique = `${stem.replace(/ \(\d+\)$/, "")} (${number})`;
    return this.#store([...others, { name: unique, bytes, time: Date.now() }]);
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

  #draw() {
    byId("kept").replaceChildren(...this.programs.map((kept) => this.#entry(kept)).reverse());
    byId("shelf-empty").hidden = this.programs.length > 0;
  }

  /** @param {Kept} kept */
  #entry(kept) {
    const { name, bytes, time } = kept;
    /** @type {(label: string, onclick: () => void, className?: string) => HTMLElement} */
    const button = (label, onclick, className = "") =>
      element("button", { type: "button", ariaLabel: `${label}: ${name}`, className, onclick }, label);
    const bringBack = () => {
      dialog.close();
      this.#bringBack({ name, text: toText(bytes) });
    };
    const remove = async () => {
      if (!(await confirmed(`Delete “${name}” for good?`, "Delete"))) return;
      this.#store(this.programs.filter((other) => other !== kept));
      this.#draw();
      byId("close-shelf").focus();
    };
    const title = element(
      "summary",
      {},
      element("bdi", {}, name),
      " ",
      element("span", { className: "small" }, dayAndTime(time)),
    );
    return element(
      "li",
      {},
      element("details", {}, title, element("pre", {}, readable(bytes))),
      element(
        "div",
        { className: "row" },
        button("Bring back", bringBack),
        button("Save", () => saveProgram(name, bytes), "quiet"),
        button("Delete", remove, "quiet"),
      ),
    );
  }
}

/** @type {(bytes: string, others: Kept[]) => string} */
function whatIsNew(bytes, others) {
  const seen = new Set(others.flatMap((kept) => linesOf(kept.bytes)));
  const telling = linesOf(bytes).filter((line) => /\p{L}/u.test(line) && !/^(import|from|while True)\b/.test(line));
  const letters = [...(telling.find((line) => !seen.has(line)) ?? telling[0] ?? "Program").replace(/^#+ *|"""/g, "")];
  return letters.slice(0, LONGEST_NAME).join("") + (letters.length > LONGEST_NAME ? "…" : "");
}
