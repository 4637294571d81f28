// The ways to move bytes to a board, and which to use: the bridge of `bitflow web`, Web Serial or WebUSB.

import { Problem } from "../problems.js";
import { site } from "../site.js";
import { t } from "../words.js";
import { openBridge } from "./bridge.js";
import { Blocked } from "./chooser.js";
import { openSerial } from "./serial.js";
import { openUsb } from "./usb.js";

/**
 * @typedef {object} Listeners
 * @property {(bytes: string) => void} onBytes
 * @property {(why: string) => void} onLost
 * @property {(leds: string) => void} onLeds
 *
 * @typedef {object} Transport
 * @property {(bytes: string) => void} write
 * @property {(action: string) => void} control As in web/lines.py. A real board heeds only "halt", which resets it.
 * @property {() => unknown} close
 * @property {(seconds: number, ring: () => void) => () => void} [after] Its own clock. Gives what calls the wait off.
 * @property {(hex: string, onProgress: (share: number) => void) => Promise<void>} [flash]
 *
 * @typedef {(listeners: Listeners) => Promise<Transport>} Way
 */

export const hasSerial = !site.bridge && Boolean(navigator.serial);
export const hasUsb = !site.bridge && site.hasLibraries && Boolean(navigator.usb);
export const canReachBoard = Boolean(site.bridge) || hasSerial || hasUsb;
export const UNREACHABLE = isSecureContext
  ? t(
      "This browser cannot connect to a board. Use Chrome or Edge on a computer. A school's Firefox needs the " +
        "policy `DefaultSerialGuardSetting` set to 3. You can still download a hex and drag it onto the board.",
    )
  : t("A page at an http address cannot connect to a board. Open it at an https address.");

/** @type {Way[]} The one to try first is first. */
let ways = [...(hasSerial ? [openSerial] : []), ...(hasUsb ? [openUsb] : [])];

/**
 * A school may block either way, so the other is tried at once. After any other failure, it is tried the next time.
 * @param {Listeners} listeners
 */
export async function openTransport(listeners, mustFlash = false) {
  if (site.bridge) return openBridge(listeners);
  const blocks = [];
  for (const way of mustFlash ? [openUsb] : ways) {
    const others = ways.filter((other) => other !== way);
    try {
      const transport = await way(listeners);
      ways = [way, ...others];
      return transport;
    } catch (error) {
      ways = [...others, way];
      if (!(error instanceof Blocked)) throw error;
      blocks.push(...error.policies);
    }
  }
  throw blocks.length ? new Blocked(blocks) : new Problem(UNREACHABLE);
}
