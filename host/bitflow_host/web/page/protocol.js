// The serial protocol's lines, as docs/protocol.md gives them.

import { fromHex, fromText, toHex } from "./bytes.js";
import { Problem } from "./problems.js";

export const CANCEL = "\x18";
const LONGEST_REQUEST = 2048;

// A reset can leave half a line behind, and then READY is joined to it. The line after READY is always whole.
const STARTED = String.raw`(?<started>free=\d+)`;
const INFO = String.raw`INFO:\S+ model=(?<model>[^ \n]+) checksum=(?<checksum>\w{8}) vocabulary=(?<size>\d+) free=\d+`;
const REFUSAL = String.raw`ERR:(?<refusal>[^\r\n]*)`;
const CONTEXT = String.raw`S:(?<context>[\d,]*)`;
const TOKEN = String.raw`T:(?<id>\d+) (?<milliseconds>\d+)ms E(?<expert>\d\d?) (?<piece>[^\r\n]*)`;
const OUTPUT = String.raw`O:(?<output>[\d,]*)`;
// A REPL echoes the request and prompts again. Without the echo, a program's dots would look like a prompt.
const AT_PROMPT = String.raw`(?<atPrompt>INFO\r\n[^]*(?:>>>|\.\.\.|===) $)`;

const lineOf = (...kinds) => String.raw`(?:^|\n)(?:${kinds.join("|")})\r(?=\n)`;

export const AFTER_START = new RegExp(lineOf(STARTED, REFUSAL, "(?<traceback>Traceback .*)"));
export const AFTER_INFO = new RegExp(`${lineOf(INFO, String.raw`ERR:(?<refusal>weights[^\r\n]*)`)}|${AT_PROMPT}`);
export const AFTER_REQUEST = new RegExp(lineOf(CONTEXT, REFUSAL, OUTPUT, STARTED));
export const IN_REPLY = new RegExp(lineOf(TOKEN, OUTPUT, STARTED));

export const parseIds = (field) => field.split(",").filter(Boolean).map(Number);

export const parseToken = ({ id, milliseconds, expert, piece }) => ({
  id: Number(id),
  milliseconds: Number(milliseconds),
  expert: Number(expert),
  piece: piece.replace(/%([0-9A-F]{2})/gi, (_, digits) => fromHex(digits)),
});

/** The last three ids of a vocabulary. */
export const markersOf = (size) => ({ unknown: size - 3, end: size - 2, promptEnd: size - 1 });

export function formatRequest({ text, tokens, temperature, seed }, keep) {
  const head = "ASK:" + fromText(text).replace(/[%|\x00-\x1f]/g, (byte) => "%" + toHex(byte));
  const sum = [...head].reduce((total, byte) => total + byte.charCodeAt(0), 0);
  const options = Object.entries({ temp: temperature, seed, keep: keep ? 1 : null, sum })
    .filter(([, value]) => value !== null)
    .map(([key, value]) => `${key}=${value}`);
  const line = [head, tokens, ...options].join("|");
  if (line.length > LONGEST_REQUEST) {
    throw new Problem(`That is too long for the board. Shorten it by ${line.length - LONGEST_REQUEST} letters.`);
  }
  return line + "\n";
}
