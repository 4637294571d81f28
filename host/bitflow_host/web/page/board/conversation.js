// The turns so far with one model. The board holds their state, and is told them again if it loses it.

import { Damaged, Problem } from "../problems.js";
import { site } from "../site.js";
import { t } from "../words.js";
import { readable, textStream } from "./bytes.js";
import { exchange, Refused, wake } from "./client.js";
import { formatAsk, formatChoose } from "./protocol.js";

/**
 * @typedef {import("./link.js").Link} Link
 * @typedef {import("./protocol.js").Request} Request
 * @typedef {{id: number, milliseconds: number, expert: number, text: string}} Token
 * @typedef {{request: Request, context: number[], tokens: Token[], wasStopped: boolean,
 *   answer?: {choice: string | null, confidence: number, otherwise?: string}}} Turn
 */

const ATTEMPTS = 3;

export class Conversation {
  /** @type {Link | null} The link whose board has heard all the turns, and nothing since. */
  #heldBy = null;

  /**
   * @param {import("./protocol.js").Info} info
   * @param {Turn[]} turns
   */
  constructor(info, turns = []) {
    this.info = info;
    this.turns = turns;
  }

  /** For when the board has done something else. */
  letGo() {
    this.#heldBy = null;
  }

  /**
   * Adds a turn. A model that continues text starts afresh each time.
   * @param {Link} link
   * @param {Request} request
   * @param {(turn: Turn) => void} onProgress A second attempt gives it a new turn.
   */
  async say(link, request, onProgress) {
    const isChat = this.info.kind === "chat";
    formatAsk(request, isChat); // one that is too long must not cost the conversation a replay
    for (let attempt = 1; ; attempt++) {
      try {
        const isPaced = attempt > 1;
        if (isPaced && (await wake(link)).checksum !== this.info.checksum) {
          throw new Problem(t("The board now has another model. Say it again."));
        }
        if (isChat && this.#heldBy !== link) await this.#replay(link, isPaced);
        this.letGo();
        const turn = await this.#take(link, request, isChat && this.turns.length > 0, isPaced, onProgress);
        this.turns = this.info.kind === "text" ? [turn] : [...this.turns, turn];
        this.#heldBy = link;
        return turn;
      } catch (error) {
        const mayPass = error instanceof Refused ? error.isStateLost : error instanceof Damaged;
        if (!mayPass || attempt === ATTEMPTS) throw error;
      }
    }
  }

  /** @type {(link: Link, request: Request, keep: boolean, isPaced: boolean, onProgress?: (turn: Turn) => void) => Promise<Turn>} */
  async #take(link, request, keep, isPaced, onProgress = () => {}) {
    /** @type {Turn} */
    const turn = { request, context: [], tokens: [], wasStopped: false };
    const decode = textStream();
    /** @param {import("./protocol.js").Line} line */
    const onLine = (line) => {
      if (line.type === "choice") {
        // It is shown only once the reply's check has been seen.
        turn.answer = { choice: line.choice && readable(line.choice), confidence: line.confidence };
      } else if (line.type === "context") {
        turn.context = line.ids;
        onProgress(turn);
      } else if (line.type === "token") {
        const { id, milliseconds, expert, piece } = line;
        turn.tokens.push({ id, milliseconds, expert, text: decode(piece ?? "") });
        if (turn.tokens.length === site.limits.pricedTokens) link.control("busy"); // pricing slows an emulated board
        onProgress(turn);
      }
    };
    const line = this.info.kind === "labels" ? formatChoose(request.text) : formatAsk(request, keep);
    turn.wasStopped = await exchange(link, line, onLine, isPaced);
    if (turn.answer?.choice === null) turn.answer.otherwise = await askOtherwise(link, request, isPaced);
    return turn;
  }

  /** @type {(link: Link, isPaced: boolean) => Promise<void>} */
  async #replay(link, isPaced) {
    /** @param {Turn} turn */
    const ids = (turn) => turn.tokens.map(({ id }) => id).join();
    for (const [number, turn] of this.turns.entries()) {
      const again = await this.#take(link, { ...turn.request, tokens: turn.tokens.length }, number > 0, isPaced);
      if (again.wasStopped || ids(again) !== ids(turn)) {
        throw new Problem(t("The board has not caught up with this conversation. Try again, or press Start again."));
      }
    }
  }
}

/**
 * What a model of answers says when none fits. A board that was flashed by release 0.4.0 refuses to say.
 * @type {(link: Link, request: Request, isPaced: boolean) => Promise<string>}
 */
async function askOtherwise(link, request, isPaced) {
  let bytes = "";
  /** @param {import("./protocol.js").Line} line */
  const onLine = (line) => {
    if (line.type === "token") bytes += line.piece ?? "";
  };
  await exchange(link, formatAsk(request, false), onLine, isPaced).catch((error) => {
    if (!(error instanceof Refused)) throw error;
  });
  return readable(bytes);
}
