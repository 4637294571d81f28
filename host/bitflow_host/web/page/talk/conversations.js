// The conversations on a desk: the one that Talk shows, and the earlier ones.

import { Conversation } from "../board/conversation.js";
import { byId, download } from "../dom.js";
import { showKept } from "../kept-list.js";
import { fileStem, shortened } from "../names.js";
import { t } from "../words.js";

/**
 * @typedef {import("../board/protocol.js").Info} Info
 * @typedef {{info: Info, turns: import("../board/conversation.js").Turn[], time: number, isEnded: boolean}} Earlier
 */

const button = byId("earlier-conversations");

export class Conversations {
  #desk;
  /** @type {Conversation | null} */
  current = null;

  /** @param {import("../desk.js").Desk} desk */
  constructor(desk) {
    this.#desk = desk;
    const kept = desk.get("conversation");
    if (kept) this.current = new Conversation(kept.info, kept.turns);
    const explanation = t("A conversation is kept here when you start again, or when the board has another model.");
    const entries = () => this.#earlier.map((earlier) => this.#entry(earlier));
    button.onclick = () => showKept(t("Earlier conversations"), explanation, entries);
    button.hidden = !this.#earlier.length;
  }

  remember() {
    this.#desk.set("conversation", this.current && { ...this.current });
  }

  /**
   * Goes on with this model where the pupil left off, if they did.
   * @param {Info} info
   */
  turnTo(info) {
    const left = this.#earlier.findLast((earlier) => earlier.info.checksum === info.checksum && !earlier.isEnded);
    this.#begin(new Conversation(info, left?.turns), false);
    if (left) this.#remove(left);
  }

  startAgain() {
    if (this.current) this.#begin(new Conversation(this.current.info), true);
  }

  /** @type {(next: Conversation, isEnded: boolean) => void} */
  #begin(next, isEnded) {
    const last = this.current;
    if (last?.turns.length) this.#store([...this.#earlier, { ...last, time: Date.now(), isEnded }]);
    this.current = next;
    if (this.#desk.get("conversation") || next.turns.length) this.remember();
  }

  /** @returns {Earlier[]} */
  get #earlier() {
    return this.#desk.get("conversations") ?? [];
  }

  /** @param {Earlier[]} conversations */
  #store(conversations) {
    this.#desk.set("conversations", conversations);
    button.hidden = !conversations.length;
  }

  /** @param {Earlier} earlier */
  #remove(earlier) {
    this.#store(this.#earlier.filter((other) => other !== earlier));
  }

  /** @param {Earlier} earlier */
  #entry(earlier) {
    const { info, turns, time } = earlier;
    const between = info.kind === "text" ? "" : "\n    ";
    const text = turns
      .map(({ request, tokens, answer }) => {
        const reply = answer ? (answer.choice ?? answer.otherwise ?? "–") : tokens.map((token) => token.text).join("");
        return request.text + between + reply;
      })
      .join("\n");
    return {
      name: `${info.model}: ${shortened(turns[0].request.text, 30)}`,
      time,
      preview: text,
      save: () => download(`${fileStem(info.model) || "conversation"}.txt`, text + "\n"),
      remove: () => this.#remove(earlier),
    };
  }
}
