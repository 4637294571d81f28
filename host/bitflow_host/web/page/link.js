// Waiting for bytes from a board. Every wait ends with the bytes, a timeout, Stop, or the loss of the board.

import { fromArray, toArray } from "./bytes.js";
import { Problem, Stopped } from "./problems.js";

const MOST_UNREAD = 131_072; // the longest answer is a full file system, with every byte escaped
const EMULATOR_SLOWNESS = 4;
const QUIET_SECONDS = 0.1;
const LONGEST_DRAIN_TURNS = 10;

export class Link {
  #transport;
  #unread = "";
  #loss = null;
  #isStopping = false;
  #wake = () => {};

  /** `openTransport` is one of transports.js. `onLost` hears why the board went, unless `close` was called. */
  static async open(openTransport, onLost) {
    const link = new Link();
    link.#transport = await openTransport(
      (data) => {
        link.#unread = (link.#unread + fromArray(data)).slice(-MOST_UNREAD);
        link.#wake();
      },
      (message) => {
        if (link.#loss) return;
        link.close(new Problem(message));
        onLost(message);
      },
    );
    return link;
  }

  get isEmulated() {
    return this.#transport.isEmulated;
  }

  setPace(pace) {
    this.#transport.setPace(pace);
  }

  write(bytes) {
    if (!this.#loss) this.#transport.write(toArray(bytes));
  }

  /** Makes the current or next wait throw Stopped, once. */
  stop() {
    this.#isStopping = true;
    this.#wake();
  }

  forgetStop() {
    this.#isStopping = false;
  }

  async close(reason = new Stopped()) {
    this.#loss ??= reason;
    this.#wake();
    await this.#transport.close();
  }

  /** Reads to the end of the first match, and gives it. Gives null, having read nothing, if none comes in time. */
  async until(pattern, seconds, { canStop = true } = {}) {
    let isLate = false;
    const expire = () => {
      isLate = true;
      this.#wake();
    };
    const timer = seconds === Infinity ? 0 : setTimeout(expire, this.#milliseconds(seconds));
    try {
      for (;;) {
        if (this.#loss) throw this.#loss;
        if (this.#isStopping && canStop) {
          this.#isStopping = false;
          throw new Stopped();
        }
        const match = pattern.exec(this.#unread);
        if (match) this.#unread = this.#unread.slice(match.index + match[0].length);
        if (match || isLate) return match;
        await new Promise((resolve) => (this.#wake = resolve));
      }
    } finally {
      clearTimeout(timer);
    }
  }

  /** Throws away what has come, until the board is quiet or a second has passed. */
  async drain() {
    for (let turn = 0; turn < LONGEST_DRAIN_TURNS; turn++) {
      this.#unread = "";
      await this.until(/(?!)/, QUIET_SECONDS / (this.isEmulated ? EMULATOR_SLOWNESS : 1));
      if (!this.#unread) return;
    }
    this.#unread = "";
  }

  #milliseconds(seconds) {
    return 1000 * seconds * (this.isEmulated ? EMULATOR_SLOWNESS : 1);
  }
}
