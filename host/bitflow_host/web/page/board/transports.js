// Two ways to move bytes: Web Serial, and the bridge of `bitflow web`.

import { Problem } from "../problems.js";
import { isEmulated, site } from "../site.js";

/**
 * @typedef {object} Listeners
 * @property {(data: Uint8Array) => void} onBytes
 * @property {(why: string) => void} onLost
 * @property {(leds: string) => void} onLeds
 *
 * @typedef {object} Transport
 * @property {(data: Uint8Array<ArrayBuffer>) => void} write
 * @property {(action: string) => void} control A pace, or an action on an emulated board: see web/lines.py.
 * @property {(seconds: number, ring: () => void) => () => void} after Gives the function that calls it off.
 * @property {() => unknown} close
 */

const MICROBIT = { usbVendorId: 0x0d28, usbProductId: 0x0204 };
const UNPLUGGED = "The board was unplugged. Check its cable, then connect again.";
const NO_BRIDGE = "The page has lost `bitflow web`. Start it again, then connect again.";
const OPENING_MS = 10_000;

export const canReachBoard = Boolean(site.bridge || navigator.serial);
export const NO_WEB_SERIAL =
  "This browser cannot reach a board. Use Chrome or Edge on a computer, at an https address, or run `bitflow web`.";

/** @type {Transport["after"]} */
function afterRealTime(seconds, ring) {
  const timer = setTimeout(ring, 1000 * seconds);
  return () => clearTimeout(timer);
}

/**
 * @param {Listeners} listeners
 * @returns {Promise<Transport>}
 */
export const openTransport = (listeners) => (site.bridge ? openBridge(listeners) : openWebSerial(listeners));

/** @type {typeof openTransport} */
async function openWebSerial({ onBytes, onLost }) {
  if (!canReachBoard) throw new Problem(NO_WEB_SERIAL);
  const port = await navigator.serial.requestPort({ filters: [MICROBIT] }).catch((error) => {
    throw new Problem(
      error.name === "NotFoundError"
        ? "No board was chosen. If the list was empty, try another USB cable: some only charge."
        : "The browser does not let this page use serial ports. Open the page in a tab of its own, " +
            "or ask whoever manages this computer to allow them.",
    );
  });
  await port.open({ baudRate: site.limits.baudRate, bufferSize: 65536 }).catch(() => {
    throw new Problem("The board is busy. Close other tabs and programs that use it, then connect again.");
  });
  if (!port.writable) throw new Problem(UNPLUGGED);

  const writer = port.writable.getWriter();
  /** @type {ReadableStreamDefaultReader<Uint8Array> | undefined} */
  let reader;
  let isClosing = false;

  async function readUntilClosed() {
    // After an overrun or a framing error, `readable` is a new stream. Once the cable is pulled, it is null.
    while (port.readable && !isClosing) {
      reader = port.readable.getReader();
      try {
        for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) onBytes(chunk.value);
      } catch {
        // The protocol notices the bytes that were lost.
      }
      reader.releaseLock();
    }
    if (!isClosing) onLost(UNPLUGGED);
  }
  const reading = readUntilClosed();

  return {
    control() {},
    after: afterRealTime,
    write: (data) => writer.write(data).catch(() => onLost(UNPLUGGED)),
    async close() {
      isClosing = true;
      await Promise.allSettled([reader?.cancel(), writer.abort(), reading]); // on a lost port, these fail
      writer.releaseLock();
      await Promise.allSettled([port.close()]);
    },
  };
}

/** An emulated board's own time, so that a slow computer cannot make the page give up on it. */
class BoardClock {
  #now = 0;
  /** @type {Set<{due: number, ring: () => void}>} */
  #alarms = new Set();

  /** @type {Transport["after"]} */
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

/** @type {typeof openTransport} */
function openBridge({ onBytes, onLost, onLeds }) {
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
      if (typeof data !== "string") return onBytes(new Uint8Array(data));
      const { error, seconds, leds } = JSON.parse(data);
      if (error) return fail(error);
      if (leds) {
        onLeds(leds);
        return clock.advance(seconds);
      }
      clearTimeout(timer);
      fail = onLost;
      resolve({ write: send, control: send, close, after: isEmulated ? clock.after : afterRealTime });
    };
  });
}
