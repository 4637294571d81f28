// Steps 2 and 3: connecting, and asking the model.

import { tell } from "./connection.js";
import { Conversation } from "./conversation.js";
import { byId, count } from "./dom.js";
import { identify, wake } from "./model.js";
import { formatRequest } from "./protocol.js";
import { beginReply, clearTranscript } from "./transcript.js";

const DRAWN_SEEDS = 1_000_000; // short enough to type again

const numberIn = (id) => (byId(id).value === "" ? null : byId(id).valueAsNumber);

export class TalkPanel {
  #models;
  #conversation = null;
  #firstSeed = 0;

  constructor(connection, models) {
    this.#models = models;
    byId("connect").onclick = () =>
      connection.link ? connection.disconnect() : connection.perform("board", (link) => this.#greet(link));
    byId("talk-form").onsubmit = (event) => {
      event.preventDefault();
      connection.perform("talk", (link) => this.#ask(link));
    };
    byId("talk-form").addEventListener("invalid", () => (byId("settings").open = true), true);
    byId("start-again").onclick = () => connection.perform("talk", async () => this.#startAgain());
  }

  /** Shows which model has answered. */
  meet(link, info) {
    const board = link.isEmulated ? "an emulated micro:bit" : "a micro:bit";
    tell("board", `Connected to ${board} with the ${info.model} model.`);
    if (info.checksum === this.#conversation?.info.checksum) return;
    const known = this.#models.find((model) => model.checksum === info.checksum);
    this.#conversation = new Conversation(info, known?.answers ?? false);
    this.#showKind();
  }

  async #greet(link) {
    tell("board", "Saying hello to the board…");
    const info = await identify(link);
    if (info) this.meet(link, info);
    else tell("board", "Connected, but the board is running another program. Step 3 stops it, without erasing it.");
  }

  #startAgain() {
    this.#conversation = new Conversation(this.#conversation.info, this.#conversation.answers);
    clearTranscript();
    tell("talk", "A new conversation.");
  }

  #showKind() {
    const { answers } = this.#conversation;
    byId("prompt-label").textContent = answers ? "Say something" : "How does the story start?";
    byId("prompt").placeholder = answers ? "Hello! How are you?" : "Once upon a time";
    byId("write").textContent = answers ? "Send" : "Write";
    byId("start-again").hidden = !answers;
  }

  async #ask(link) {
    const typed = byId("prompt").value;
    tell("talk", "Asking the board…");
    this.meet(link, await wake(link)); // only an idle server empties its small buffer as fast as a request comes
    const conversation = this.#conversation;
    const { info, turns } = conversation;
    if (!turns.length) this.#firstSeed = numberIn("seed") ?? Math.floor(Math.random() * DRAWN_SEEDS);
    const request = {
      // A piece carries the space before its word, so a space at the end would be a token that the model seldom saw.
      text: typed.trim() || byId("prompt").placeholder,
      tokens: numberIn("tokens"),
      temperature: numberIn("temperature"),
      seed: (this.#firstSeed + turns.length) >>> 0,
    };
    formatRequest(request, true); // one that is too long must not cost the conversation a replay

    let addToken;
    let unknown;
    const { ids, wasStopped } = await conversation.say(link, request, {
      onToken: (token) => addToken(token),
      onContext: (context) => {
        if (!turns.length) clearTranscript();
        if (conversation.answers && byId("prompt").value === typed) byId("prompt").value = "";
        unknown = context.slice(1).filter((id) => id === info.unknown).length;
        addToken = beginReply(request.text, conversation.answers, link.isEmulated);
        this.#showKind();
        tell("talk", "Writing…");
      },
    });
    const unfinished = wasStopped ? "Stopped." : `Stopped at the limit of ${count(request.tokens, "token")}.`;
    const notes = [
      ids.at(-1) === info.end ? "Finished." : unfinished,
      unknown ? `The model does not know ${count(unknown, "character")} that you typed.` : "",
      `Seed ${this.#firstSeed} writes this again.`,
    ];
    tell("talk", notes.filter(Boolean).join(" "));
  }
}
