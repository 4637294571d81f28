// Replacing main.py on the board.

import { Damaged, Problem } from "../problems.js";
import { site } from "../site.js";
import { t } from "../words.js";
import { LOST_BYTES } from "./advice.js";
import { fromHex, readable, toArray, toHex } from "./bytes.js";
import { NO_SERVER } from "./client.js";
import * as repl from "./repl.js";

/**
 * @typedef {import("./link.js").Link} Link
 * @typedef {object} Care
 * @property {(bytes: string) => Promise<void>} keep Is given the board's old program before it is replaced.
 * @property {string[]} kept Programs that need not be read back.
 * @property {(isSure: boolean) => Promise<void>} beforeClearingLog May throw to call it off.
 */

const ATTEMPTS = 3;
const MAIN = "main.py";
const { snippets, limits } = site;

const damaged = () => new Damaged(`${t("The program did not reach the board whole.")} ${LOST_BYTES}`);
/** @param {string} bytes */
const checksum = (bytes) =>
  toArray(bytes).reduce((sum, byte) => ((sum << 8n) | BigInt(byte)) % BigInt(snippets.prime), 0n);
/** @param {string} bytes */
const fingerprint = (bytes) => `${bytes.length}, ${checksum(bytes)}`;

/** The board cannot take the program. `traceback` is the board's, if it tried to compile it. */
export class Rejected extends Problem {
  /** @type {string} */
  traceback = "";
}

/**
 * Makes `program` the board's main.py, and leaves the board in the raw REPL. The old one stays until the new one is
 * known to fit and to compile.
 * @param {Link} link
 * @param {string} program As bytes.
 * @param {Care} care
 */
export const install = (link, program, care) => inRawRepl(link, () => replaceMain(link, program, care));

/**
 * What flashing would erase. It leaves the board in the raw REPL.
 * @param {Link} link
 * @param {string[]} kept Programs that need not be read back.
 */
export const takeStock = (link, kept) =>
  inRawRepl(link, async () => {
    const files = await listFiles(link);
    return {
      program: await unkeptMain(link, files, kept),
      otherFiles: [...files.keys()].filter((name) => name !== MAIN && !/^bitflow\w*\.py$/.test(name)).map(readable),
      hasLog: await findLog(link),
    };
  });

/**
 * @template Result
 * @param {Link} link
 * @param {() => Promise<Result>} work It is tried again if bytes are lost.
 */
async function inRawRepl(link, work) {
  for (let attempt = 1; ; attempt++) {
    try {
      await repl.enter(link);
      return await work();
    } catch (error) {
      if (!(error instanceof Damaged) || attempt === ATTEMPTS) throw error;
    }
  }
}

/**
 * Gives null if the board cannot tell.
 * @param {Link} link
 */
const findLog = async (link) => ({ True: true, False: false })[await repl.run(link, snippets.findDataLog)] ?? null;

/** @type {(link: Link, program: string, care: Care) => Promise<void>} */
async function replaceMain(link, program, { keep, kept, beforeClearingLog }) {
  const files = await listFiles(link);
  if (program === snippets.defaultProgram && !files.has("bitflow_server.py")) throw new Problem(NO_SERVER);
  if (files.get(MAIN) === fingerprint(program)) return; // writing main.py would clear the data log for nothing
  requireRoom(files, program);
  const worthKeeping = await unkeptMain(link, files, kept);
  await requireCompiling(link, program);

  const hasLog = await findLog(link);
  if (hasLog !== false) await beforeClearingLog(hasLog === true);
  if (worthKeeping !== null) await keep(worthKeeping);
  const write = `${snippets.defineFileTools}print(write('${MAIN}',${checksum(program)},${toLiteral(program)}))`;
  const written = await repl.run(link, write, { canStop: false }).catch((error) => {
    if (!/ENOSPC|MemoryError/.test(error.traceback)) throw error;
    throw new Rejected(t("The board has run out of room for the program. Shorten it."));
  });
  if (written !== `(${fingerprint(program)})`) throw damaged();
}

/**
 * Each file's fingerprint, by its name.
 * @param {Link} link
 */
async function listFiles(link) {
  const listing = await repl.run(link, snippets.defineFileTools + snippets.listFiles);
  const entries = [...listing.matchAll(/\((b(['"]).*?\2), (\d+, \d+)\),/g)];
  if (!listing.endsWith(`${entries.length ? "," : ""}${entries.length},`)) throw damaged();
  return new Map(entries.map(([, name, , print]) => [fromLiteral(name), print]));
}

/** @type {(files: Map<string, string>, program: string) => void} */
function requireRoom(files, program) {
  // Two bytes and the name start a file, and one that fills its last chunk takes a further one.
  /** @type {(name: string, size: number) => number} */
  const chunks = (name, size) => Math.floor((2 + name.length + size) / limits.chunkBytes) + 1;
  let free = limits.fileChunks;
  for (const [name, print] of files) if (name !== MAIN) free -= chunks(name, Number.parseInt(print, 10));
  const room = free * limits.chunkBytes - MAIN.length - 3;
  if (program.length > room) {
    const sizes = { bytes: program.length, room };
    throw new Rejected(t("The program has {bytes} bytes, and the board has room for {room}. Shorten it.", sizes));
  }
}

/** @type {(link: Link, files: Map<string, string>, kept: string[]) => Promise<string | null>} */
async function unkeptMain(link, files, kept) {
  const expected = files.get(MAIN);
  /** @param {string} bytes */
  const isMain = (bytes) => expected?.startsWith(`${bytes.length},`) && fingerprint(bytes) === expected;
  if (!expected || ["", snippets.defaultProgram, ...kept].some(isMain)) return null;
  const printed = await repl.run(link, `show('${MAIN}')`);
  const bytes = [...printed.matchAll(/b(['"])(?:\\.|(?!\1).)*\1/g)].map(([literal]) => fromLiteral(literal)).join("");
  if (fingerprint(bytes) !== expected) throw damaged();
  return bytes;
}

/** @type {(link: Link, program: string) => Promise<void>} */
async function requireCompiling(link, program) {
  await repl.restart(link);
  try {
    await repl.run(link, `${snippets.stop}\n${program}`);
  } catch (error) {
    if (!(error instanceof repl.PythonError)) throw error;
    const traceback = error.traceback.replace(/(", line )(\d+)/, (_, words, line) => words + (line - 1));
    throw Object.assign(new Rejected(error.message), { traceback });
  }
}

/**
 * Python's b'...' for the bytes. Nothing in it can end the quotes or steer the REPL.
 * @param {string} bytes
 */
export const toLiteral = (bytes) =>
  `b'${bytes.replace(/[^ -~]|['\\]/g, (byte) => (byte === "\n" ? "\\n" : "\\x" + toHex(byte)))}'`;

/**
 * The bytes that Python printed as b'...'.
 * @param {string} literal
 */
export function fromLiteral(literal) {
  /** @type {Record<string, string>} */
  const letters = { n: "\n", r: "\r", t: "\t" };
  return literal
    .slice(2, -1)
    .replace(/\\(?:x(..)|(.))/g, (_, digits, other) => (digits ? fromHex(digits) : (letters[other] ?? other)));
}
