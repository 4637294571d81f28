// One model's column in the Try view: its likeliest next pieces as bars, and what it writes.

import { directionOf, element } from "../dom.js";
import { small, tokens } from "./parts.js";

/**
 * @typedef {object} Guess
 * @property {string} piece
 * @property {number} probability
 * @property {string} [meaning] shown in place of a piece that is not text, which cannot be taken
 */

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

/** @param {string} piece */
const visible = (piece) => piece.replaceAll(" ", "·").replaceAll("\n", "↵");

export class Guesses {
  /** For a model that answers: the pieces of its answer that have been taken. */
  reply = "";
  answers = false;
  #title = element("h3");
  #hint = small("");
  #bars = element("ol", { className: "bars" });
  #written = element("p", { className: "written" });
  #take;

  /**
   * @param {string} id
   * @param {(piece: string) => void} take
   */
  constructor(id, take) {
    this.#take = take;
    this.card = element("div", { id, className: "card stack scrolls", tabIndex: 0, role: "group" });
    this.card.append(this.#title, this.#hint, this.#bars, this.#written);
  }

  /** @param {string} title */
  set title(title) {
    this.card.ariaLabel = this.#title.textContent = title;
  }

  /** @param {{ kind: string, guesses: Guess[], hint: string }} prediction */
  show({ kind, guesses, hint }) {
    const focused = [...this.#bars.children].findIndex((item) => item.contains(document.activeElement));
    this.answers = kind === "chat";
    this.#hint.textContent = hint;
    this.#bars.replaceChildren(...guesses.map((guess) => this.#bar(guess, kind === "labels")));
    this.#bars.children[focused]?.querySelector("button")?.focus();
  }

  clear() {
    this.show({ kind: "", guesses: [], hint: "" });
    this.begin("");
  }

  /** @param {string} start what the model goes on from */
  begin(start) {
    this.#written.replaceChildren(...(start ? [element("span", { className: "said" }, start)] : []));
  }

  /** @param {string} piece */
  write(piece) {
    const [token] = tokens([piece]);
    token.classList.toggle("other", this.#written.childElementCount % 2 === 1);
    this.#written.append(token);
    this.#written.dir = directionOf(this.#written.textContent);
  }

  /**
   * @param {Guess} guess
   * @param {boolean} isLabel
   */
  #bar({ piece, probability, meaning }, isLabel) {
    const name = meaning ? element("i", {}, meaning) : element("bdi", {}, isLabel ? piece : visible(piece));
    const bar =
      isLabel || meaning ? element("div") : element("button", { type: "button", onclick: () => this.#take(piece) });
    bar.append(name, element("data", { value: String(probability) }, percent(probability)));
    bar.style.setProperty("--share", `${100 * probability}%`);
    bar.dataset.piece = piece;
    return element("li", {}, bar);
  }
}
