// Showing what the model writes: the text coloured by expert, the legend, and the speed.

import { byId, directionOf, element, keepingEndInView } from "../dom.js";
import { isEmulated, site } from "../site.js";
import { plural, t } from "../words.js";

/** @typedef {import("../board/conversation.js").Turn} Turn */

const HUES = [205, 42, 140, 330, 265, 15, 175, 85, 235, 300, 60, 110, 0, 190, 28, 158];
const UNDERLINES = ["solid", "dotted", "double", "dashed"]; // for those who cannot tell the colours apart
const DECIDING_TOKENS = 40; // after these, the text's direction is settled

const box = byId("transcript");

/** @type {(expert: number, text: string) => HTMLElement} */
function painted(expert, text) {
  const span = element("span", { className: "token", title: t("Expert {expert}", { expert }) }, text);
  span.style.setProperty("--hue", String(HUES[expert % HUES.length]));
  span.style.setProperty("--underline", UNDERLINES[expert % UNDERLINES.length]);
  return span;
}

// The newest answer stays in view when a message, the settings or a phone's keyboard takes room from the box.
new ResizeObserver(() => box.scrollTo(0, box.scrollHeight)).observe(box);

export function clearTranscript() {
  box.replaceChildren();
  byId("figures").hidden = true;
}

/** One line of the pupil's, and the model's reply to it. */
export class TurnView {
  #prompt;
  #said = element("p", { className: "said" });
  #reply = element("p", { className: "reply" });
  #whole = element("div", { className: "turn" }, this.#said, this.#reply);
  /** @type {Turn | null} */
  #turn = null;
  #drawn = 0;

  /** @param {string} prompt */
  constructor(prompt) {
    this.#prompt = prompt;
    this.#said.append(prompt);
    this.#said.dir = directionOf(prompt);
    box.append(this.#whole);
    box.scrollTop = box.scrollHeight;
  }

  remove() {
    this.#whole.remove();
  }

  /** Takes away the turns before this one. */
  standAlone() {
    while (this.#whole.previousSibling) this.#whole.previousSibling.remove();
  }

  /** Puts it back, at the end, if the transcript has been cleared since. */
  stayInView() {
    if (!this.#whole.isConnected) box.append(this.#whole);
  }

  /**
   * Draws as much of the turn as there is.
   * @param {Turn} turn
   * @param {boolean} goesOn Whether the reply goes on from the prompt.
   */
  draw(turn, goesOn) {
    keepingEndInView(box, () => {
      if (turn !== this.#turn) {
        [this.#turn, this.#drawn] = [turn, 0];
        this.#said.hidden = goesOn;
        this.#reply.className = goesOn ? "reply" : "reply answer";
        this.#reply.replaceChildren(goesOn ? element("span", { className: "said" }, this.#prompt) : "");
      }
      const fresh = turn.tokens.slice(this.#drawn).filter(({ text }) => text);
      this.#reply.append(...fresh.map(({ expert, text }) => painted(expert, text)));
      if (turn.answer) this.#reply.replaceChildren(...choiceOf(turn.answer));
      if (this.#drawn < DECIDING_TOKENS) this.#reply.dir = directionOf(this.#reply.textContent);
      this.#drawn = turn.tokens.length;
    });
  }
}

/** @param {NonNullable<Turn["answer"]>} answer */
function choiceOf({ choice, confidence, otherwise }) {
  if (choice === null) return [otherwise || t("None of its labels fits.")];
  return [
    element("b", {}, choice),
    " ",
    element("span", { className: "small" }, t("{percent}% sure", { percent: Math.round(100 * confidence) })),
  ];
}

/**
 * @param {Turn} turn
 * @param {number} realSeconds Since the reply began.
 */
export function showFigures({ tokens }, realSeconds) {
  if (!tokens.length) return;
  const timed = isEmulated ? tokens.slice(0, site.limits.pricedTokens) : tokens;
  const seconds = timed.reduce((sum, token) => sum + token.milliseconds, 0) / 1000;
  const facts = { count: timed.length, seconds: Number(seconds.toFixed(2)), real: Number(realSeconds.toFixed(1)) };
  byId("figures").hidden = false;
  byId("speed").textContent = seconds ? String(Math.round(timed.length / seconds)) : "–";
  byId("clock").textContent = isEmulated
    ? [
        plural(
          "The first token took {seconds} s of board time.",
          "The first {count} tokens took {seconds} s of board time.",
          facts,
        ),
        t("It took {real} s here, as this computer has to imitate the chip.", facts),
      ].join(" ")
    : plural(
        "{count} token in {seconds} s by the board's own clock, without sending time.",
        "{count} tokens in {seconds} s by the board's own clock, without sending time.",
        facts,
      );
  /** @type {number[]} */
  const byExpert = [];
  for (const { expert } of tokens) byExpert[expert] = (byExpert[expert] ?? 0) + 1;
  byId("legend").replaceChildren(
    ...byExpert.flatMap((used, expert) =>
      element("li", {}, painted(expert, t("Expert {expert}", { expert })), ` ${used}`),
    ),
  );
}
