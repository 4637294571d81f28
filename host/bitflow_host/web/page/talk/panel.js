// Talk: asking the model on the board.

import { wake } from "../board/client.js";
import { Conversation } from "../board/conversation.js";
import { markersOf } from "../board/protocol.js";
import { byId, count, directionOf, inputById, tell } from "../dom.js";
import { CHAT_WARNING, KINDS } from "../kinds.js";
import { Problem } from "../problems.js";
import { site } from "../site.js";
import { readSettings } from "./settings.js";
import { clearTranscript, showFigures, TurnView } from "./transcript.js";

/** @typedef {import("../board/conversation.js").Turn} Turn */

const field = inputById("prompt");
const status = byId("talk-status");

export class TalkPanel {
  #connection;
  #desk;
  /** @type {Conversation | null} */
  #conversation = null;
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
    connection.onModel = (info) => this.#meet(info);
    byId("chat-warning").textContent = CHAT_WARNING;
    byId("start-again").onclick = () => this.#startAgain();
    byId("talk-form").onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    byId("talk-form").oninput = () => {
      field.dir = directionOf(field.value);
      if (status.classList.contains("problem")) tell(status, "");
    };

    const kept = desk.get("conversation");
    if (kept) this.#conversation = new Conversation(kept.info, kept.turns);
    this.#showKind(kept?.turns.length ? kept.info.kind : site.models[0].kind);
    for (const turn of kept?.turns ?? []) new TurnView(turn.request.text).draw(turn, this.#kind === "text");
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
  #meet(info) {
    this.#showKind(info.kind);
    if (info.checksum === this.#conversation?.info.checksum) return;
    if (this.#conversation) clearTranscript();
    this.#begin(new Conversation(info));
  }

  /** @param {Conversation} conversation */
  #begin(conversation) {
    this.#conversation = conversation;
    if (this.#desk.get("conversation")) this.#remember();
  }

  #remember() {
    this.#desk.set("conversation", this.#conversation && { ...this.#conversation });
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
    if (this.#conversation) this.#begin(new Conversation(this.#conversation.info));
    clearTranscript();
    tell(status, "A new conversation.");
    field.focus();
  }

  async #submit() {
    const typed = field.value;
    const isStory = this.#kind === "text";
    const isBusy = this.#connection.isBusyWith("talk");
    if (!isStory && !typed.trim()) return isBusy || tell(status, "Type something first.");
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

    const text = typed.trim() ? typed : field.placeholder;
    const view = new TurnView(text);
    let isHeard = false;
    /** @param {import("../board/link.js").Link} link */
    const job = async (link) => {
      tell(status, "Asking the board…");
      this.#connection.meet(await wake(link)); // only an idle server empties its small buffer as fast as a request comes
      if (text !== typed && this.#kind !== "text") return tell(status, "Type something first.");
      if (isStory && this.#kind !== "text" && field.value === typed) field.value = "";
      await this.#ask(link, text, settings, view);
      isHeard = true;
    };
    await this.#connection.perform("talk", job, { waits: !isStory });
    if (isHeard) return;
    view.remove();
    if (!isStory) field.value = [field.value, typed].filter(Boolean).join(" ");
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
        tell(status, "Writing…");
        if (kind === "text") view.standAlone();
      }
      view.draw(turn, kind === "text");
      showFigures(turn, (performance.now() - began) / 1000);
    };
    view.stayInView();
    const turn = await conversation.say(link, request, draw);
    if (conversation !== this.#conversation) return;
    view.draw(turn, kind === "text");
    this.#remember();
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
  const unfinished = wasStopped ? "Stopped." : `Stopped at the limit of ${count(request.tokens, "token")}.`;
  const [seed, ...others] = new Set(firstSeeds(turns));
  const isRepeatable = !others.length && !turns.slice(0, -1).some((turn) => turn.wasStopped);
  const again = info.kind === "text" ? "writes this again" : "gives these answers again, after Start again";
  return [
    tokens.at(-1)?.id === end ? "Finished." : unfinished,
    unknowns && `The model does not know ${count(unknowns, "character")} that you typed.`,
    isRepeatable && `Seed ${seed} ${again}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
