// MicroPython's raw REPL.

import { Damaged, Problem } from "./problems.js";

export const INTERRUPT = "\x03";
export const LEAVE_RAW = "\x02";
const ENTER_RAW = "\x01";
const END = "\x04"; // runs what was sent, or on an empty line, restarts MicroPython

// The board drops what does not fit in its 128-byte buffer, so each command fits, and the next waits for its answer.
export const LONGEST_COMMAND = 120;

const INTERRUPTS = 8; // a board that is starting ignores Ctrl-C until main.py is compiled
const PROMPT_SECONDS = 0.7;
const COMMAND_SECONDS = 10; // sending a full file system back takes up to 7
const NO_ANSWER = "The board stopped answering. Check its cable, press its reset button, and try again.";

/** A command ran, and raised. */
export class PythonError extends Damaged {
  constructor(traceback) {
    super(`The board says: ${traceback.trim().split("\n").at(-1)}. Press its reset button and try again.`);
    this.traceback = traceback;
  }
}

/** Stops whatever runs, and leaves the board at the ordinary prompt. */
export async function interrupt(link) {
  for (let attempt = 0; attempt < INTERRUPTS; attempt++) {
    link.write(INTERRUPT + LEAVE_RAW);
    if (await link.until(/\n>>> $/, PROMPT_SECONDS)) return;
  }
  throw new Problem(
    "The board does not answer: it has no MicroPython, or its program will not stop. " +
      "Put BitFlow on it again (step 1), which erases that program.",
  );
}

/** Leaves the board in the raw REPL with all its memory free. A restart from there does not run main.py. */
export async function enter(link) {
  await link.drain();
  await interrupt(link);
  await exchange(link, INTERRUPT + ENTER_RAW, /raw REPL; CTRL-B to exit\r\n>/);
  await exchange(link, END, /soft reboot\r\nraw REPL; CTRL-B to exit\r\n>/);
}

/** Gives what the command printed. */
export async function run(link, command, options) {
  const [, output, traceback] = await exchange(link, command + END, /OK([^\x04]*)\x04([^\x04]*)\x04>/, options);
  if (traceback) throw new PythonError(traceback);
  return output.trim();
}

/** Leaves the raw REPL, and runs main.py just as the reset button would. */
export async function startMain(link) {
  await exchange(link, LEAVE_RAW, /\n>>> /);
  await exchange(link, END, /soft reboot\r\n/);
}

async function exchange(link, bytes, answer, options) {
  link.write(bytes);
  const match = await link.until(answer, COMMAND_SECONDS, options);
  if (!match) throw new Damaged(NO_ANSWER);
  return match;
}
