// The boxes that suit each kind of text: a list, a page, two columns, a box for each label, or conversations.

import { directionOf, element } from "../dom.js";
import { plural, t } from "../words.js";
import { button, small } from "./parts.js";
import { exchangesOf, isBlank, linesOf } from "./source.js";

/**
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {object} Listeners
 * @property {(rows: string[][]) => void} typed
 * @property {(row: number) => void} removed One that had something in it.
 * @property {(text: string) => void} pasted Several things at once.
 */

/** @type {Record<Kind, {fewest: number, onAPage: number, blank: string[], add?: string}>} */
const SHAPES = {
  list: { fewest: 5, onAPage: 100, blank: [""], add: t("Add another") },
  prose: { fewest: 1, onAPage: 1, blank: [""] },
  pairs: { fewest: 3, onAPage: 50, blank: ["", ""], add: t("Add a question") },
  labels: { fewest: 2, onAPage: 50, blank: ["", ""], add: t("Add a label") },
  conversations: { fewest: 1, onAPage: 10, blank: ["", "", "", ""], add: t("Add a conversation") },
};

export class Boxes {
  holder = element("div", { id: "boxes", className: "card" });
  #on;
  /** @type {Kind} */
  #kind = "list";
  /** @type {string[][]} */
  #rows = [];
  #page = 0;
  #hasVerses = false;

  /** @param {Listeners} on */
  constructor(on) {
    this.#on = on;
  }

  /** @param {import("./source.js").Source} source */
  show({ kind, rows }, isNew = false) {
    if (rows === this.#rows && kind === this.#kind) return; // it was typed here, and drawing would lose the caret
    const { fewest, blank } = SHAPES[kind];
    this.#kind = kind;
    this.#rows = [...rows, ...Array(Math.max(0, fewest - rows.length)).fill(blank)];
    this.#hasVerses = (this.#hasVerses && !isNew) || rows.some(([item]) => item?.includes("\n"));
    if (isNew) this.#page = this.holder.scrollTop = 0;
    const focused = /** @type {HTMLElement | null} */ (this.holder.querySelector("textarea:focus"))?.dataset.box;
    this.#draw();
    if (focused) this.#field(focused)?.focus();
  }

  /** @type {(row: number, box?: number) => void} */
  focus(row, box = this.#kind === "labels" ? 1 : 0) {
    this.#page = Math.floor(row / SHAPES[this.#kind].onAPage);
    this.#draw();
    const field = this.#field(`${row} ${box}`);
    field?.focus();
    field?.setSelectionRange(field.value.length, field.value.length);
  }

  /** @type {(place: string) => HTMLTextAreaElement | null} */
  #field(place) {
    return this.holder.querySelector(`[data-box="${place}"]`);
  }

  #draw() {
    const { onAPage, add } = SHAPES[this.#kind];
    const [total, { scrollTop }] = [this.#rows.length, this.holder];
    this.#page = Math.min(this.#page, Math.ceil(total / onAPage) - 1);
    const [first, end] = [this.#page * onAPage, Math.min((this.#page + 1) * onAPage, total)];
    const rows = Array.from({ length: end - first }, (_, at) => this.#row(first + at));
    const foot = element(
      "div",
      { className: "row" },
      add ? button("add-row", `+ ${add}`, () => this.#insert(total)) : "",
    );
    if (this.#kind === "list") foot.append(this.#versesTick());
    if (total > onAPage) {
      const turn = (/** @type {number} */ pages) => () => this.focus(first + pages * onAPage);
      foot.append(
        Object.assign(button("page-before", t("Earlier rows"), turn(-1)), { disabled: !first }),
        small(t("{first} to {last} of {total}", { first: first + 1, last: end, total })),
        Object.assign(button("page-after", t("Later rows"), turn(1)), { disabled: end === total }),
      );
    }
    const titles = this.#kind === "pairs" ? [t("Question"), t("Answer")].map((title) => element("b", {}, title)) : [];
    this.holder.dataset.kind = this.#kind;
    this.holder.replaceChildren(
      titles.length ? element("div", { className: "titles", ariaHidden: "true" }, ...titles) : "",
      element("div", { className: "rows" }, ...rows),
      add ? foot : "",
    );
    this.holder.scrollTop = scrollTop;
  }

  /** @param {number} row */
  #row(row) {
    const number = row + 1;
    /** @type {(at: number, name: string, example?: string) => HTMLTextAreaElement} */
    const box = (at, name, example = "") => this.#box(row, at, name, row ? "" : example);
    const cross = button("", "×", () => this.#remove(row), "remove");
    cross.ariaLabel = t("Remove number {number}", { number });
    const place = element("span", { className: "place small", ariaHidden: "true" }, String(number));
    switch (this.#kind) {
      case "prose":
        return box(0, t("Your text"), t("Type or paste your writing here, or drop a file."));
      case "list": {
        const item = box(0, t("Number {number}", { number }), t("Type the first one, or paste a whole list."));
        return element("div", { className: "line" }, place, item, cross);
      }
      case "pairs": {
        const question = box(0, t("Question {number}", { number }), t("Type a question, or paste a whole table."));
        return element(
          "div",
          { className: "line" },
          place,
          question,
          box(1, t("Answer {number}", { number }), t("Type its answer.")),
          cross,
        );
      }
      case "labels": {
        const name = this.#box(row, 1, t("Name of label {number}", { number }), t("Name this label"));
        const lines = this.#box(
          row,
          0,
          t("Lines for label {number}", { number }),
          t("Ways to say it, one on each line"),
        );
        const count = small("");
        const recount = () => {
          count.textContent = plural("{count} line", "{count} lines", { count: linesOf(lines.value).length });
        };
        lines.addEventListener("input", recount);
        recount();
        return element("div", { className: "group" }, element("div", { className: "line" }, name, cross), lines, count);
      }
      default: {
        const turns = this.#rows[row];
        const exchanges = exchangesOf(turns).map((_, at) =>
          element(
            "div",
            { className: "line" },
            this.#box(row, 2 * at, t("You say"), t("You say…")),
            this.#box(row, 2 * at + 1, t("It says"), t("It says…")),
          ),
        );
        const title = t("Conversation {number}", { number });
        const goOn = button("", `+ ${t("Go on")}`, () => this.#advance(row, turns.length - 1), "quiet");
        const heading = element("div", { className: "line" }, element("b", { className: "grow" }, title), cross);
        return element("div", { className: "group", role: "group", ariaLabel: title }, heading, ...exchanges, goOn);
      }
    }
  }

  /** @type {(row: number, at: number, name: string, placeholder: string) => HTMLTextAreaElement} */
  #box(row, at, ariaLabel, placeholder) {
    // Some browsers' spelling checks send the text to a server.
    const field = element("textarea", { value: this.#rows[row][at], ariaLabel, placeholder, spellcheck: false });
    field.dataset.box = `${row} ${at}`;
    const fit = () => {
      field.dir = directionOf(field.value.slice(0, 2000));
      field.rows = Math.min(8, field.value.split("\n").length); // for browsers without `field-sizing`
    };
    fit();
    field.oninput = () => {
      fit();
      this.#set(this.#rows.with(row, this.#rows[row].with(at, field.value)));
    };
    field.onkeydown = (event) => {
      if (event.key === "Backspace" && this.#kind === "list" && row && !field.value) {
        event.preventDefault();
        this.#set(this.#rows.toSpliced(row, 1));
        this.focus(row - 1);
      }
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || this.#takesLines(field, at)) return;
      event.preventDefault();
      this.#advance(row, at);
    };
    field.onpaste = (event) => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      if (!this.#isForTheReader(text, row, at)) return;
      event.preventDefault();
      this.#on.pasted(text);
    };
    return field;
  }

  /**
   * Whether Enter starts a new line in this box. After an empty line, it moves on to the next verse or answer.
   * @type {(field: HTMLTextAreaElement, at: number) => boolean}
   */
  #takesLines(field, at) {
    if (this.#kind === "list") return this.#hasVerses && !/(^|\n)$/.test(field.value);
    return this.#kind === "prose" || (this.#kind !== "conversations" && at === 0);
  }

  /** @type {(text: string, row: number, at: number) => boolean} */
  #isForTheReader(text, row, at) {
    if (this.#kind === "prose") return false;
    if (this.#kind !== "list" && text.trim().includes("\t")) return true; // cells of a spreadsheet
    // Beside a filled box, several lines are ways to say one thing, or one long answer.
    return linesOf(text).length > 1 && !this.#rows[row][at ^ 1]?.trim();
  }

  /**
   * Moves to the next box, and makes one if need be.
   * @type {(row: number, at: number) => void}
   */
  #advance(row, at) {
    const boxes = this.#rows[row];
    if (this.#kind === "labels") return this.focus(row, 0);
    if (this.#kind === "conversations") {
      if (at === boxes.length - 1) this.#set(this.#rows.with(row, [...boxes, "", ""]));
      return this.focus(row, at + 1);
    }
    if (isBlank(this.#rows[row + 1] ?? ["none"])) return this.focus(row + 1);
    this.#insert(row + 1);
  }

  /** @param {number} row */
  #insert(row) {
    this.#set(this.#rows.toSpliced(row, 0, SHAPES[this.#kind].blank));
    this.focus(row);
  }

  /** @param {number} row */
  #remove(row) {
    if (!isBlank(this.#rows[row])) this.#on.removed(row);
    else if (this.#rows.length > 1) this.#set(this.#rows.toSpliced(row, 1));
    this.focus(Math.min(row, this.#rows.length - 1));
  }

  /** @param {string[][]} rows */
  #set(rows) {
    this.#rows = rows;
    this.#on.typed(rows);
  }

  #versesTick() {
    const tick = element("input", { id: "verses", type: "checkbox", checked: this.#hasVerses });
    tick.onchange = () => {
      this.#hasVerses = tick.checked;
    };
    return element(
      "label",
      { className: "tick small" },
      tick,
      t("Each has several lines, like a verse. Press Enter twice for the next."),
    );
  }
}
