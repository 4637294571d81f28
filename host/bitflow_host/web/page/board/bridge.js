// A real or emulated board behind `bitflow web`. web/bridge.py is the other end.

import { Problem } from "../problems.js";
import { isEmulated } from "../site.js";
import { t } from "../words.js";
import { NO_BRIDGE, UNPLUGGED } from "./advice.js";
import { fromArray, toArray } from "./bytes.js";

const OPENING_MS = 10_000;

/** @type {Record<string, string>} */
const WORDS = {
  board_taken: t("Another page is using the board. Disconnect or close that one, then connect again."),
  board_unplugged: UNPLUGGED,
  not_understood: t("The page is from another version of `bitflow web`. Reload it."),
  emulator_crashed: t("The emulated board crashed, and has been reset. Connect again."),
};

/** An emulated board's own time, so that a slow computer cannot make the page give up on it. */
class BoardClock {
  #now = 0;
  /** @type {Set<{due: number, ring: () => void}>} */
  #alarms = new Set();

  /** @type {import("./transports.js").Transport["after"]} */
  after = (seconds, ring) => {
    const alarm = { due: this.#now + seconds, ring };
    this.#alarms.add(alarm);
    return () => this.#alarms.delete(alarm);
  };

  /** @param {number} seconds */
  advance(seconds) {
    this.#now += seconds;
    for (const alarm of this.#alarms) if (alarm.due <= this.#now && this.#alarms.delete(alarm)) alarm.ring();
  }
}

/** @type {import("./transports.js").Way} */
export function openBridge({ onBytes, onLost, onLeds }) {
  const socket = new WebSocket(new URL("bridge", location.href).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  const clock = new BoardClock();
  /** @param {string | Uint8Array<ArrayBuffer>} message */
  const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(message);
  const close = () => socket.close();
  return new Promise((resolve, reject) => {
    /** @param {string} why */
    let fail = (why) => reject(new Problem(why));
    const timer = setTimeout(close, OPENING_MS);
    socket.onclose = () => fail(NO_BRIDGE);
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string") return onBytes(fromArray(new Uint8Array(data)));
      const { error, code, seconds, leds } = JSON.parse(data);
      if (error) return fail(WORDS[code] ?? t("`bitflow web` cannot open the board. It says: {error}", { error }));
      if (leds) {
        onLeds(leds);
        return clock.advance(seconds);
      }
      clearTimeout(timer);
      fail = onLost;
      const after = isEmulated ? clock.after : undefined;
      resolve({ write: (bytes) => send(toArray(bytes)), control: send, close, after });
    };
  });
}
