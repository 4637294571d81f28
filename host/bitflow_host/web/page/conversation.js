// The turns so far with a model that answers. The board holds their state, and is told them again if it loses it.

import { Refused, ask } from "./model.js";
import { Damaged, Problem } from "./problems.js";

export class Conversation {
  turns = [];
  #heldBy = null; // the link whose board has heard all the turns, and nothing since

  constructor(info, answers) {
    this.info = info;
    this.answers = answers; // a guess, until the board shows how it frames a prompt
  }

  /** As `ask`. A model that only continues text starts afresh each time. */
  async say(link, request, { onContext, onToken }) {
    let hasBegun = false;
    const listeners = {
      onToken,
      onContext: (context) => {
        hasBegun = true;
        if (!this.turns.length) this.answers = context.at(-1) === this.info.promptEnd;
        onContext(context);
      },
    };
    try {
      return await this.#take(link, request, listeners);
    } catch (error) {
      const replayMayHelp = error instanceof Refused ? error.isStateLost : error instanceof Damaged;
      if (hasBegun || !this.turns.length || !replayMayHelp) throw error;
      await link.drain();
      return this.#take(link, request, listeners);
    }
  }

  async #take(link, request, listeners) {
    const isHeld = this.#heldBy === link;
    this.#heldBy = null;
    if (!isHeld) await this.#replay(link);
    const reply = await ask(link, request, this.turns.length > 0, listeners);
    if (this.answers) this.turns.push({ request, ids: reply.ids });
    this.#heldBy = link;
    return reply;
  }

  async #replay(link) {
    for (const [number, { request, ids }] of this.turns.entries()) {
      const again = await ask(link, { ...request, tokens: ids.length }, number > 0);
      if (again.wasStopped || again.ids.join() !== ids.join()) {
        throw new Problem("The board has not caught up with this conversation. Try again, or press Start again.");
      }
    }
  }
}
