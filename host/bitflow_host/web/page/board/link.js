// Waiting for bytes from a board. Every wait ends with the bytes, a timeout, Stop, or the loss of the board.

import { Problem, Stopped } from "../problems.js";
import { openTransport } from "./transports.js";

const MOST_UNREAD = 131_072; // the longest answer is a full file system, with every byte escaped
const QUIET_SECONDS = 0.1;
const LONGEST_DRAIN_TURNS = 10;

/** @type {NonNullable<import("./transports.js").Transport["after"]>} */
function afterRealTime(seconds, ring) {
  const timer = setTimeout(ring, 1000 * seconds);
  return () => clearTimeout(timer);
}

export class Link {
  /** @type {import("./transports.js").Transport | undefined} */
  #transport;
  #unread = "";
  /** @type {Error | null} */
  #loss = null;
  #isStopping = false;
  #wake = () => {};

  /**
   * @param {(why: string) => void} onLost Is not called after `close`.
   * @param {(leds: string) => void} onLeds
   */
  static async open(onLost, onLeds, mustFlash = false) {
    const link = new Link();
    /** @type {import("./transports.js").Listeners} */
    const listeners = {
      onLeds,
      onBytes(bytes) {
        link.#unread += bytes;
        if (link.#unread.length > 2 * MOST_UNREAD) link.#unread = link.#unread.slice(-MOST_UNREAD);
        link.#wake();
      },
      onLost(why) {
        if (link.#loss) return;
        link.close(new Problem(why));
        onLost(why);
      },
    };
    link.#transport = await openTransport(listeners, mustFlash);
    return link;
  }

  /** @param {string} action */
  control(action) {
    this.#transport?.control(action);
  }

  /** @param {string} bytes */
  write(bytes) {
    if (!this.#loss) this.#transport?.write(bytes);
  }

  get canFlash() {
    return Boolean(this.#transport?.flash);
  }

  /**
   * Stop cannot cut it short, as that would leave half a model.
   * @param {string} hex
   * @param {(share: number) => void} onProgress
   */
  async flash(hex, onProgress) {
    this.requireOpen();
    this.#unread = "";
    await this.#transport?.flash?.(hex, onProgress);
    this.forgetStop();
  }

  requireOpen() {
    if (this.#loss) throw this.#loss;
  }

  /** Makes the current or next wait throw Stopped, once. */
  stop() {
    this.#isStopping = true;
    this.#wake();
  }

  forgetStop() {
    this.#isStopping = false;
  }

  /** @param {Error} reason */
  async close(reason = new Stopped()) {
    this.#loss ??= reason;
    this.#wake();
    await this.#transport?.close();
  }

  /**
   * Reads to the end of the first match, and gives it. Gives null, having read nothing, if none comes in time.
   * @param {RegExp} pattern
   * @param {number} seconds
   */
  async until(pattern, seconds, { canStop = true } = {}) {
    let isLate = false;
    const expire = () => {
      isLate = true;
      this.#wake();
    };
    const callOff = seconds === Infinity ? undefined : (this.#transport?.after ?? afterRealTime)(seconds, expire);
    try {
      for (;;) {
        this.requireOpen();
        if (this.#isStopping && canStop) {
          this.#isStopping = false;
          throw new Stopped();
        }
        const match = pattern.exec(this.#unread);
        if (match) this.#unread = this.#unread.slice(match.index + match[0].length);
        if (match || isLate) return match;
        await new Promise((resolve) => {
          this.#wake = () => resolve(null);
        });
      }
    } finally {
      callOff?.();
    }
  }

  /** @param {number} seconds */
  async pause(seconds, { canStop = true } = {}) {
    await this.until(/^(?!)/, seconds, { canStop });
  }

  /** Throws away what has come, until the board is quiet or a second has passed. */
  async drain({ canStop = true } = {}) {
    for (let turn = 0; turn < LONGEST_DRAIN_TURNS; turn++) {
      this.#unread = "";
      await this.pause(QUIET_SECONDS, { canStop });
      if (!this.#unread) return;
    }
    this.#unread = "";
  }
}
