// The serial protocol's lines, as docs/protocol.md gives them. client/protocol.py is the twin of this file.

import { Problem } from "../problems.js";
import { site } from "../site.js";
import { plural } from "../words.js";
import { crc32, fromHex, fromText, readable, toHex } from "./bytes.js";

/**
 * @typedef {{type: "info", model: string, checksum: string, size: number, kind: import("../site.js").Kind}} Info
 * @typedef {{type: "token", id: number, milliseconds: number, expert: number, piece: string | null}} Token
 * @typedef {{type: "choice", confidence: number, choice: string | null}} Choice
 * @typedef {Info | Token | Choice | {type: "context" | "output", ids: number[]} | {type: "refusal", cause: string}
 *   | {type: "check", digits: string} | {type: "started" | "noise"}} Line
 * @typedef {{text: string, tokens: number, temperature: number | null, seed: number}} Request
 */

export const CANCEL = "\x18";

const ESCAPED = String.raw`((?:[^%|\x00-\x1f]|%[0-9A-Fa-f]{2})*)`;
const TOKEN = new RegExp(String.raw`^T:(\d{1,5}) (\d{1,10})ms E(\d{1,2})(?: ${ESCAPED})?$`);
const CHOICE = new RegExp(String.raw`^C:(\d(?:\.\d{1,12})?(?:e-\d\d)?)(?: ${ESCAPED})?$`);
const IDS = /^([SO]):((?:\d{1,5}(?:,\d{1,5})*)?)$/;
const INFO =
  /^INFO:firmware=[^ ]+ model=([^ ]+) checksum=([0-9a-f]{8}) vocabulary=(\d{1,5}) free=\d{1,10} kind=([a-z]+)$/;

/** @param {string} text */
const escaped = (text) => fromText(text).replace(/[%|\x00-\x1f]/g, (byte) => "%" + toHex(byte));
/** @param {string | undefined} field */
const unescaped = (field) => field?.replace(/%(..)/g, (_, digits) => fromHex(digits)) ?? null;

/**
 * Reads one line from a board, given without its ending. Any bytes at all give a result.
 * @param {string} line
 * @returns {Line}
 */
export function parseLine(line) {
  const [token, ids, choice, info] = [TOKEN, IDS, CHOICE, INFO].map((pattern) => pattern.exec(line));
  if (token) {
    const [id, milliseconds, expert] = token.slice(1, 4).map(Number);
    return { type: "token", id, milliseconds, expert, piece: unescaped(token[4]) };
  }
  if (ids) return { type: ids[1] === "S" ? "context" : "output", ids: ids[2].split(",").filter(Boolean).map(Number) };
  if (choice) return { type: "choice", confidence: Number(choice[1]), choice: unescaped(choice[2]) || null };
  if (info) {
    const kind = /** @type {Info["kind"]} */ (info[4]);
    return { type: "info", model: readable(info[1]), checksum: info[2], size: Number(info[3]), kind };
  }
  if (line.startsWith("ERR:")) return { type: "refusal", cause: readable(line.slice(4)) };
  if (/^#[0-9a-f]{8}$/.test(line)) return { type: "check", digits: line.slice(1) };
  // A reset can leave half a line behind, and then READY is joined to it. The line after READY is always whole.
  return { type: /^free=\d+$/.test(line) ? "started" : "noise" };
}

/**
 * The last three ids of a vocabulary.
 * @param {number} size
 */
export const markersOf = (size) => ({ unknown: size - 3, end: size - 2, promptEnd: size - 1 });

/**
 * The board checks such a request whole, and ends its reply with a check of both.
 * @param {string} request
 */
export const checked = (request) => `#${crc32(request)} ${request}`;

/**
 * @param {Request} request
 * @param {boolean} keep
 */
export function formatAsk({ text, tokens, temperature, seed }, keep) {
  const options = Object.entries({ temp: temperature, seed, keep: keep ? 1 : null })
    .filter(([, value]) => value !== null)
    .map(([key, value]) => `|${key}=${value}`);
  return fitting("ASK:", text, `|${tokens}${options.join("")}`);
}

/** @param {string} text */
export const formatChoose = (text) => fitting("CHOOSE:", text, "");

/** @type {(verb: string, text: string, tail: string) => string} */
function fitting(verb, text, tail) {
  let room = site.limits.longestRequest - checked(verb + tail).length;
  let over = 0;
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    if (room >= 0) room -= escaped(segment).length;
    if (room < 0) over += 1;
  }
  if (over) {
    throw new Problem(
      plural(
        "That is too long for the board. Take {count} letter off the end.",
        "That is too long for the board. Take {count} letters off the end.",
        { count: over },
      ),
    );
  }
  return verb + escaped(text) + tail;
}
