// Talk: asking the model on the board.

import { wake } from "../board/client.js";
import { markersOf } from "../board/protocol.js";
import { byId, directionOf, inputById, tell } from "../dom.js";
import { CHAT_WARNING, KINDS } from "../kinds.js";
import { Problem } from "../problems.js";
import { site } from "../site.js";
import { plural, t } from "../words.js";
import { Conversations } from "./conversations.js";
import { readSettings } from "./settings.js";
import { clearTranscript, showFigures, TurnView } from "./transcript.js";

/**
 * @typedef {import("../board/conversation.js").Turn} Turn
 * @typedef {import("../board/conversation.js").Conversation} Conversation
 */

const field = inputById("prompt");
const status = byId("talk-status");

export class TalkPanel {
  #connection;
  #desk;
  #conversations;
  /** @type {Set<{typed: string}>} Lines that were sent, and have no answer yet. */
  #unanswered = new Set();
  /** @type {import("../site.js").Kind} A guess, until a board has answered. */
  #kind = "text";
  #lastSent = "";

  /**
   * @param {import("../board/connection.js").Connection} connection
   * @param {import("../desk.js").Desk} desk
   */
  constructor(connection, desk) {
    this.#connection = connection;
    this.#desk = desk;
    this.#conversations = new Conversations(desk);
    field.value = desk.get("unsent") ?? "";
    field.oninput = () => this.#keepUnsent();
    byId("chat-warning").textContent = CHAT_WARNING;
    byId("transcript").dataset.empty = t("The micro:bit's words will appear here.");
    byId("start-again").onclick = () => this.#startAgain();
    byId("talk-form").onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    byId("talk-form").oninput = () => {
      field.dir = directionOf(field.value);
      if (status.classList.contains("problem")) tell(status, "");
    };

    const kept = this.#conversation;
    this.#showKind(kept?.turns.length ? kept.info.kind : site.models[0].kind);
    this.#drawTurns();
  }

  get #conversation() {
    return this.#conversations.current;
  }

  /** @param {import("../site.js").Kind} kind Of the model that the board is likely to have. */
  expect(kind) {
    if (!this.#connection.link) this.#showKind(kind);
  }

  /** The board is doing something else, and will have to be told the conversation again. */
  letGo() {
    this.#conversation?.letGo();
  }

  /** @param {import("../board/protocol.js").Info} info */
  meet(info) {
    this.#showKind(info.kind);
    if (info.checksum === this.#conversation?.info.checksum) return;
    const isFirst = !this.#conversation;
    this.#conversations.turnTo(info);
    if (!isFirst) this.#drawTurns();
  }

  #drawTurns() {
    clearTranscript();
    for (const turn of this.#conversation?.turns ?? [])
      new TurnView(turn.request.text).draw(turn, this.#kind === "text");
  }

  /** After a reload, whatever had no answer is back in the box. */
  #keepUnsent() {
    const lines = [...[...this.#unanswered].map(({ typed }) => typed), field.value];
    this.#desk.set("unsent", lines.filter(Boolean).join(" "));
  }

  /** @param {import("../site.js").Kind} kind */
  #showKind(kind) {
    this.#kind = kind;
    byId("prompt-label").textContent = KINDS[kind].label;
    field.placeholder = KINDS[kind].example;
    inputById("tokens").placeholder = String(KINDS[kind].tokens);
    byId("write").textContent = KINDS[kind].button;
    byId("chat-warning").hidden = kind !== "chat";
    byId("start-again").hidden = kind === "text";
    byId("show-settings").hidden = kind === "labels" && Boolean(byId("settings").hidden); // a label is not drawn by chance
  }

  #startAgain() {
    if (this.#connection.isBusyWith("talk")) this.#connection.stop();
    this.#conversations.startAgain();
    clearTranscript();
    tell(status, t("A new conversation."));
    field.focus();
  }

  async #submit() {
    const typed = field.value;
    const isStory = this.#kind === "text";
    const isBusy = this.#connection.isBusyWith("talk");
    if (!isStory && !typed.trim()) return isBusy || tell(status, t("Type something first."));
    if (isStory && isBusy && typed === this.#lastSent) return;
    /** @type {ReturnType<typeof readSettings>} */
    let settings;
    try {
      settings = readSettings();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return tell(status, error.message, true);
    }
    this.#lastSent = typed;
    if (!isStory) field.value = ""; // at once, so that what is typed next is a new line
    const line = { typed };
    if (!isStory) this.#unanswered.add(line);

    const text = typed.trim() ? typed : field.placeholder;
    const view = new TurnView(text);
    let isHeard = false;
    /** @param {import("../board/link.js").Link} link */
    const job = async (link) => {
      tell(status, t("Asking the board…"));
      this.#connection.meet(await wake(link)); // only an idle server empties its small buffer as fast as a request comes
      if (text !== typed && this.#kind !== "text") return tell(status, t("Type something first."));
      if (isStory && this.#kind !== "text" && field.value === typed) field.value = "";
      await this.#ask(link, text, settings, view);
      isHeard = true;
    };
    await this.#connection.perform("talk", job, { waits: !isStory });
    if (!isHeard) view.remove();
    if (!isHeard && !isStory) field.value = [field.value, typed].filter(Boolean).join(" ");
    this.#unanswered.delete(line);
    this.#keepUnsent();
  }

  /**
   * @param {import("../board/link.js").Link} link
   * @param {string} text
   * @param {ReturnType<typeof readSettings>} settings
   * @param {TurnView} view
   */
  async #ask(link, text, settings, view) {
    const conversation = /** @type {Conversation} */ (this.#conversation);
    const { kind } = conversation.info;
    // Each turn of a conversation has the next seed, as in `bitflow chat`.
    const earlier = kind === "chat" ? conversation.turns : [];
    const drawn = Math.floor(Math.random() * site.limits.drawnSeeds);
    const firstSeed = settings.seed ?? (earlier.length ? firstSeeds(earlier)[earlier.length - 1] : drawn);
    const tokens = settings.tokens ?? KINDS[kind].tokens;
    const request = { ...settings, text, tokens, seed: (firstSeed + earlier.length) >>> 0 };

    let began = 0;
    /** @param {Turn} turn */
    const draw = (turn) => {
      if (conversation !== this.#conversation) return; // Start again was pressed
      if (!turn.tokens.length) {
        began = performance.now();
        tell(status, t("Writing…"));
        if (kind === "text") view.standAlone();
      }
      view.draw(turn, kind === "text");
      showFigures(turn, (performance.now() - began) / 1000);
    };
    view.stayInView();
    const turn = await conversation.say(link, request, draw);
    if (conversation !== this.#conversation) return;
    view.draw(turn, kind === "text");
    this.#conversations.remember();
    tell(status, notesOn(turn, conversation));
  }
}

/** @param {Turn[]} turns */
const firstSeeds = (turns) => turns.map(({ request }, number) => (request.seed - number) >>> 0);

/** @type {(turn: Turn, conversation: Conversation) => string} */
function notesOn({ request, context, tokens, wasStopped }, { info, turns }) {
  if (info.kind === "labels") return "";
  const { unknown, end } = markersOf(info.size);
  const unknowns = context.slice(1).filter((id) => id === unknown).length;
  const unfinished = wasStopped
    ? t("Stopped.")
    : plural("Stopped at the limit of {count} token.", "Stopped at the limit of {count} tokens.", {
        count: request.tokens,
      });
  const [seed, ...others] = new Set(firstSeeds(turns));
  const isRepeatable = !others.length && !turns.slice(0, -1).some((turn) => turn.wasStopped);
  const again =
    info.kind === "text"
      ? t("Seed {seed} writes this again.", { seed: String(seed) })
      : t("Seed {seed} gives these answers again, after Start again.", { seed: String(seed) });
  return [
    tokens.at(-1)?.id === end ? t("Finished.") : unfinished,
    unknowns &&
      plural(
        "The model does not know {count} character that you typed.",
        "The model does not know {count} characters that you typed.",
        { count: unknowns },
      ),
    isRepeatable && again,
  ]
    .filter(Boolean)
    .join(" ");
}
