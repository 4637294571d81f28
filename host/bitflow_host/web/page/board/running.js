// Starting a program, and following it until it ends.

import { Stopped } from "../problems.js";
import { site } from "../site.js";
import { readable, textStream } from "./bytes.js";
import * as repl from "./repl.js";

/**
 * @typedef {import("./link.js").Link} Link
 * @typedef {{onText: (text: string) => void, onInput: () => void}} Listeners
 */

const REMEMBERED_BYTES = 4096; // enough for a traceback
const HOLD_SECONDS = 1;
// A program that the page started ends in the raw REPL, with a restart if it raised SystemExit.
const RAW_END = /\x04([^\x04]*)\x04(?:(?:MPY: )?soft reboot\r\nraw REPL.*\r\n)?>$/;
// After a reset the board runs main.py by itself, and ends with its banner.
const BANNER = /(?:\r\n)?MicroPython v.*\r\nType "help\(\)".*\r\n>>> $/;
const TRACEBACK = /Traceback \(most recent call last\):\r\n(?!.*Traceback \(most recent).*$/s;
// If main.py fails, the banner waits while the error scrolls across the LEDs.
const FAILED = /^Traceback[^\n]*\n {2}File "main\.py".*\r\n$/s;
const MAY_BE_AN_END = /\x04[^\x04]{0,45}$|M\w{0,10}$|MicroPython (?:v[^\n]{0,80}(?:\n[^\n]{0,40}(?:\n>*)?)?)?$/;

/**
 * Starts a program from the raw REPL, with all the memory, and with an input() that takes any letter.
 * @param {Link} link
 * @param {string} program As bytes.
 */
export async function startProgram(link, program) {
  await repl.restart(link);
  if (/\binput\b/.test(program)) await repl.run(link, site.snippets.defineInput);
  await repl.start(link, program);
}

/**
 * Passes on what a program prints until it ends, or until Stop interrupts it. Gives its traceback, or "".
 * @param {Link} link
 * @param {Listeners} listeners
 */
export async function follow(link, { onText, onInput }) {
  const decode = textStream();
  let latest = "";
  let held = "";
  try {
    for (;;) {
      // A program may be silent for as long as it likes. What may be the start of an ending waits a moment.
      const traceback = TRACEBACK.exec(latest)?.[0] ?? "";
      const hasFailed = FAILED.test(traceback);
      const arrived = (await link.until(/.+/s, held || hasFailed ? HOLD_SECONDS : Infinity))?.[0] ?? "";
      if (hasFailed && !arrived) return readable(traceback);
      latest = latest.slice(-REMEMBERED_BYTES) + arrived;
      held += arrived;
      const [rawEnd, banner] = [RAW_END.exec(latest), BANNER.exec(latest)];
      if (rawEnd) {
        onText(decode(held.slice(0, held.lastIndexOf("\x04"))));
        return readable(rawEnd[1]);
      }
      if (banner) {
        onText(decode(held.slice(0, -banner[0].length)));
        return readable(TRACEBACK.exec(latest.slice(0, banner.index))?.[0] ?? "");
      }
      const shown = arrived ? held.replace(MAY_BE_AN_END, "") : held;
      held = held.slice(shown.length);
      onText(decode(shown));
      if (arrived.includes(site.snippets.wantsLine)) onInput();
    }
  } catch (error) {
    if (error instanceof Stopped) await repl.interrupt(link);
    throw error;
  }
}
