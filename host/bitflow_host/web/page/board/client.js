// Talking to the BitFlow server on the board.

import { Damaged, Problem, Stopped } from "../problems.js";
import { site } from "../site.js";
import { t } from "../words.js";
import { FLASH, LOST_BYTES, RESET } from "./advice.js";
import { crc32 } from "./bytes.js";
import { CANCEL, checked, parseLine } from "./protocol.js";
import * as repl from "./repl.js";

/**
 * @typedef {import("./link.js").Link} Link
 * @typedef {import("./protocol.js").Line} Line
 */

const PROBES = 6; // together they outlast a boot, or a spoken word
const PROBE_SECONDS = 0.5;
const LINE_SECONDS = 5;
const START_SECONDS = 10;
const SECONDS_A_PROMPT_BYTE = 0.03;
const LINE = /^([^\n]*)\n/;
// A REPL echoes the request and prompts again. Without the echo, a program's dots would look like a prompt.
const AT_PROMPT = String.raw`INFO\r\n.*(?:>>>|\.\.\.|===) $`;
const FROM_RELEASE_0_2 = "unknown request: send GEN:, ASK: or INFO";
const AFTER_PROBE = new RegExp(
  String.raw`(?:^|\n)(?:(INFO:.*)\r\n(#.*)|ERR:(weights.*|${FROM_RELEASE_0_2}))\r\n|${AT_PROMPT}`,
);
const AFTER_START = /(?:^|\n)(?:free=\d+|ERR:.*|(Traceback).*)\r\n/;

export const NO_SERVER = `${t("BitFlow is not on this board, or not all of it.")} ${FLASH}`;

/** The board answered `ERR:`. */
export class Refused extends Problem {
  /** @param {string} cause */
  constructor(cause) {
    super(t("The board says: {cause}.", { cause }) + (cause.startsWith("weights") ? ` ${FLASH}` : ""));
    this.isStateLost = cause.startsWith("keep");
  }
}

/**
 * What the board runs, or null if it is busy with a program of its own, which is left running.
 * @param {Link} link
 */
export async function identify(link) {
  const answer = await probe(link);
  if (answer !== "prompt") return answer;
  const info = await startServer(link); // with no restart, which would lose what was typed at the prompt
  if (!info) throw new Problem(NO_SERVER);
  return info;
}

/**
 * As `identify`, but stops any other program. No file is changed.
 * @param {Link} link
 */
export async function wake(link) {
  const answer = await probe(link);
  let info = answer === "prompt" ? await startServer(link) : answer;
  if (!info) {
    await repl.enter(link); // for the memory that the program held
    link.write(repl.LEAVE_RAW);
    info = await startServer(link);
  }
  if (!info) throw new Problem(NO_SERVER);
  return info;
}

/**
 * Waits for a server that has just been started, and gives null if none does.
 * @param {Link} link
 */
export async function awaitServer(link) {
  const hasFailed = (await link.until(AFTER_START, START_SECONDS))?.[1];
  const answer = hasFailed ? null : await probe(link);
  return answer === "prompt" ? null : answer;
}

/** @param {Link} link */
async function startServer(link) {
  link.write(repl.INTERRUPT); // drops a half-typed statement
  await link.drain();
  link.write(site.snippets.startServer);
  return awaitServer(link);
}

/** @param {Link} link */
async function probe(link) {
  link.write(CANCEL);
  await link.drain(); // a port keeps what was sent while nobody listened, and that may look like an answer
  for (let attempt = 0; attempt < PROBES; attempt++) {
    link.write(`${repl.LEAVE_RAW}${CANCEL}${checked("INFO")}\r`); // the server discards what comes before the cancel
    const match = await link.until(AFTER_PROBE, PROBE_SECONDS);
    if (!match) continue;
    const [, answer, check, refusal] = match;
    if (refusal?.startsWith("weights")) throw new Refused(refusal);
    if (refusal) throw new Problem(`${t("This board has an older BitFlow.")} ${FLASH}`);
    if (!answer) return "prompt";
    const info = parseLine(answer);
    if (info.type !== "info" || check !== `#${crc32(`INFO${answer}\r\n`)}`) continue;
    if (attempt) await link.drain(); // a board that was busy answers every probe that it has queued
    return info;
  }
  return null;
}

/**
 * Sends one request to a server that is awake, and passes on each line of the reply as it comes. It ends only once
 * both are known to have crossed whole. After Stop, it reads on to the end of what the board wrote, and gives true.
 * @param {Link} link
 * @param {string} request
 * @param {(line: Line) => void} onLine
 */
export async function exchange(link, request, onLine, isPaced = false) {
  try {
    link.control("timed");
    await send(link, checked(request) + "\n", isPaced);
    return await readReply(link, request, onLine);
  } catch (error) {
    link.write(CANCEL);
    throw error;
  } finally {
    link.control("busy");
  }
}

/** @type {(link: Link, line: string, isPaced: boolean) => Promise<void>} */
async function send(link, line, isPaced) {
  const step = isPaced ? site.limits.pacedBytes : line.length;
  for (let at = 0; at < line.length; at += step) {
    if (at) await link.pause(site.limits.pacedSeconds);
    link.write(line.slice(at, at + step));
  }
}

/** @type {(link: Link, request: string, onLine: (line: Line) => void) => Promise<boolean>} */
async function readReply(link, request, onLine) {
  const lost = new Damaged(`${t("Some words were lost on the way.")} ${LOST_BYTES}`);
  let heard = request;
  let seconds = LINE_SECONDS + SECONDS_A_PROMPT_BYTE * request.length;
  let refusal = null;
  let wasStopped = false;
  for (;;) {
    let match;
    try {
      match = await link.until(LINE, seconds);
    } catch (error) {
      if (!(error instanceof Stopped) || wasStopped) throw error;
      wasStopped = true;
      link.write(CANCEL);
      continue;
    }
    const line = match && parseLine(match[1].replace(/\r$/, ""));
    if (line?.type === "check" && line.digits === crc32(heard)) {
      if (refusal) throw new Refused(refusal);
      return wasStopped;
    }
    if (!match || !line || ["check", "noise", "started"].includes(line.type)) {
      if (wasStopped) throw new Stopped(); // or the next attempt would start the reply again
      if (!line) throw new Damaged(`${t("The board fell silent.")} ${RESET}`);
      throw line.type === "started" ? new Damaged(`${t("The board restarted while it was writing.")} ${RESET}`) : lost;
    }
    if (line.type === "refusal") {
      if (line.cause.startsWith("check")) throw lost;
      refusal = line.cause;
    }
    if (line.type !== "context") seconds = LINE_SECONDS; // the board has now read the prompt
    heard += match[0];
    onLine(line);
  }
}
