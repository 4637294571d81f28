// MicroPython's raw REPL. flashing/repl.py is the twin of this file.

import { Damaged, Problem } from "../problems.js";
import { t } from "../words.js";
import { FLASH, OTHER_READERS, RESET } from "./advice.js";
import { readable } from "./bytes.js";

/** @typedef {import("./link.js").Link} Link */

export const INTERRUPT = "\x03";
export const LEAVE_RAW = "\x02";
const ENTER_RAW = "\x01";
const END = "\x04"; // ends the source, then its output, then its traceback. By itself, it restarts MicroPython
const START_PASTE = "\x05A\x01";

const INTERRUPTS = 6; // a board that is starting ignores Ctrl-C until main.py is compiled
const [FIRST_FLOOD, FIRST_RESET] = [2, 4]; // among those attempts
const [BURSTS, BURST_BYTES, BURST_SECONDS] = [50, 60, 0.01];
const ANSWER_SECONDS = 0.7;
const COMMAND_SECONDS = 10; // a full file system with every byte escaped takes 7 s to cross the wire

/** The source ran, and raised. */
export class PythonError extends Damaged {
  /** @param {string} traceback */
  constructor(traceback) {
    super(`${t("The board says: {cause}.", { cause: readable(traceback).trim().split("\n").at(-1) ?? "" })} ${RESET}`);
    this.traceback = readable(traceback);
  }
}

/**
 * Stops whatever runs, and leaves the board at the ordinary prompt. Pressing Stop again cannot cut it short.
 * @param {Link} link
 */
export async function interrupt(link) {
  for (let attempt = 0; attempt < INTERRUPTS; attempt++) {
    if (attempt === FIRST_RESET) link.control("halt");
    if (attempt >= FIRST_FLOOD) await flood(link);
    link.write(INTERRUPT + LEAVE_RAW);
    if (await link.until(/\n>>> $/, ANSWER_SECONDS, { canStop: false })) return;
  }
  throw new Problem(`${t("The board does not answer, or has no MicroPython.")} ${OTHER_READERS} ${FLASH}`);
}

/**
 * A bare `except:` swallows one Ctrl-C, but not a second that arrives while it is dealing with the first.
 * @param {Link} link
 */
async function flood(link) {
  for (let burst = 0; burst < BURSTS; burst++) {
    link.write(INTERRUPT.repeat(BURST_BYTES));
    if (await link.until(/\n>>> /, BURST_SECONDS, { canStop: false })) return link.drain({ canStop: false });
  }
}

/**
 * Leaves the board in the raw REPL with all its memory free. A restart from there does not run main.py.
 * @param {Link} link
 */
export async function enter(link) {
  await link.until(/.*/s, 0); // an old prompt among what is unread would pass for an answer
  await interrupt(link);
  await exchange(link, INTERRUPT + ENTER_RAW, /raw REPL; CTRL-B to exit\r\n>/);
  await restart(link);
}

/**
 * Frees all memory, from the raw REPL.
 * @param {Link} link
 */
export async function restart(link) {
  await exchange(link, END, /soft reboot\r\nraw REPL; CTRL-B to exit\r\n>/);
}

/**
 * Has the board compile the source as it arrives, which takes no more memory than main.py would, and start it.
 * @param {Link} link
 * @param {string} source As bytes.
 */
export async function start(link, source) {
  // The board offers two windows at first, but its buffer holds only one.
  const [, size] = await exchange(link, START_PASTE, /R\x01(.)\x00\x01/s, ANSWER_SECONDS);
  const window = size.charCodeAt(0);
  for (let at = 0; at < source.length; at += window) {
    // The board answers only whole windows, so filling the last one shows any lost byte before anything runs.
    const [answer] = await exchange(
      link,
      source.slice(at, at + window).padEnd(window, "\n"),
      /[\x01\x04]/,
      ANSWER_SECONDS,
    );
    if (answer === END) return link.write(END); // it has found a mistake, and wants no more
  }
  await exchange(link, END, /\x04/);
}

/**
 * Gives what the source printed.
 * @param {Link} link
 * @param {string} source As bytes.
 */
export async function run(link, source, { canStop = true } = {}) {
  await start(link, source);
  const match = await link.until(
    /^([^\x04]*)\x04([^\x04]*)\x04(?:MPY: soft reboot\r\n|soft reboot\r\n)?(?:raw REPL.*\r\n)?>/,
    COMMAND_SECONDS,
    { canStop },
  );
  if (!match) throw noAnswer();
  if (match[2]) throw new PythonError(match[2]);
  return match[1].trim();
}

/**
 * Leaves the raw REPL, and runs main.py just as the reset button would.
 * @param {Link} link
 */
export async function startMain(link) {
  await exchange(link, LEAVE_RAW, /\n>>> /);
  await exchange(link, END, /soft reboot\r\n/);
}

const noAnswer = () => new Damaged(`${t("The board stopped answering.")} ${RESET}`);

/** @type {(link: Link, bytes: string, answer: RegExp, seconds?: number) => Promise<RegExpExecArray>} */
async function exchange(link, bytes, answer, seconds = COMMAND_SECONDS) {
  link.write(bytes);
  const match = await link.until(answer, seconds, { canStop: false });
  if (!match) throw noAnswer();
  return match;
}
