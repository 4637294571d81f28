// One model's column in the Try view: its likeliest next pieces as bars, and what it writes.

import { directionOf, element, keepingEndInView } from "../dom.js";
import { t } from "../words.js";
import { copiedMark, shareBar, small, tokens } from "./parts.js";

/**
 * @typedef {object} Guess
 * @property {string} piece
 * @property {string[]} rest the pieces that would most likely finish its word
 * @property {number} probability
 * @property {boolean} isEnd
 */

/** @type {Record<string, string>} */
const HINTS = {
  text: t("What comes next? Click one."),
  chat: t("How does its answer go on? Click one."),
};

/** @param {string} piece */
const visible = (piece) => piece.replaceAll(" ", "·").replaceAll("\n", "↵");

export class Guesses {
  /** For a model that answers: the pieces of its answer that have been taken. */
  reply = "";
  answers = false;
  #title = element("h3");
  #hint = small("");
  #bars = element("ol", { className: "bars" });
  #written = element("p", { className: "written", tabIndex: 0, hidden: true });
  #key = small(t("A dot is a space. Grey pieces are how the word would most likely go on."));
  #take;

  /**
   * @param {string} id
   * @param {(piece: string) => void} take
   */
  constructor(id, take) {
    this.#take = take;
    this.card = element("div", { id, className: "card stack scrolls", tabIndex: 0, role: "group" });
    this.card.append(this.#title, this.#written, this.#hint, this.#bars, this.#key);
  }

  /** @param {string} title */
  set title(title) {
    this.card.ariaLabel = this.#title.textContent = title;
  }

  /** @param {{ kind: string, guesses: Guess[] }} prediction */
  show({ kind, guesses }) {
    const focused = [...this.#bars.children].findIndex((item) => item.contains(document.activeElement));
    this.#key.hidden = !guesses.length;
    this.answers = kind === "chat";
    this.#hint.textContent = HINTS[kind] ?? "";
    this.#bars.replaceChildren(...guesses.map((guess) => this.#bar(guess)));
    this.#bars.children[focused]?.querySelector("button")?.focus();
  }

  clear() {
    this.show({ kind: "", guesses: [] });
    this.begin("");
  }

  /** @param {string} start what the model goes on from */
  begin(start) {
    this.#written.hidden = !start;
    this.#written.replaceChildren(...(start ? [element("span", { className: "said" }, start)] : []));
  }

  /** @param {string} piece */
  write(piece) {
    const [token] = tokens([piece]);
    token.classList.toggle("other", this.#written.childElementCount % 2 === 1);
    this.#written.hidden = false;
    keepingEndInView(this.#written, () => this.#written.append(token));
    this.#written.dir = directionOf(this.#written.textContent);
  }

  /** @param {boolean} isCopied Of what it has just written. */
  mark(isCopied) {
    if (!this.#written.querySelector(".token")) return;
    const mark = isCopied ? copiedMark() : element("span", { className: "badge" }, t("new"));
    keepingEndInView(this.#written, () => this.#written.append(mark));
  }

  /** @param {Guess} guess */
  #bar({ piece, rest, probability, isEnd }) {
    const whole = piece + rest.join("");
    const name = whole
      ? element("bdi", {}, visible(piece), ...rest.map((more) => element("span", { className: "rest" }, more)))
      : element("i", {}, isEnd ? t("the end") : t("part of a letter"));
    const bar = whole ? element("button", { type: "button", onclick: () => this.#take(whole) }) : element("div");
    bar.dataset.piece = piece;
    return element("li", {}, shareBar(bar, name, probability));
  }
}
