// Replacing main.py on the board, and following a program while it runs.

import { fromHex, textStream, toHex } from "./bytes.js";
import { NO_SERVER } from "./model.js";
import { Damaged, Problem, Stopped } from "./problems.js";
import * as repl from "./repl.js";

const ATTEMPTS = 3;
const CHUNKS = 160;
const CHUNK_BYTES = 126;
const MAIN_OVERHEAD = 10; // two bytes and the name start a file, and a full chunk takes a further one
const PRIME = 16_777_213; // times 31, it is still a small integer on the board
const DAMAGED = "The program did not cross the cable whole. Try another cable or USB socket.";
// The board has no compile(). With this line in front, exec() compiles a whole program and runs none of it.
const GUARD = "raise EOFError\n";
const BANNER = /(?:\r\n)?MicroPython v[^\n]*\nType "help\(\)"[^\n]*\n>>> $/;
const BANNER_BEGUN = /M\w{0,10}$|MicroPython (?:v[^\n]{0,80}(?:\n[^\n]{0,40}(?:\n>*)?)?)?$/;

const DEFINE_FINGERPRINT = `def fingerprint(b):\n h=0\n for x in b:h=(h*31+x)%${PRIME}\n print(len(b),h)`;
const READ_MAIN = "b=open('main.py','rb').read() if 'main.py' in os.listdir() else b''\nfingerprint(b)";
const COUNT_CHUNKS = `print(sum((2+len(n)+os.size(n))//${CHUNK_BYTES}+1 for n in os.listdir() if n!='main.py'))`;

const fingerprint = (bytes) =>
  `${bytes.length} ${[...bytes].reduce((hash, byte) => (hash * 31 + byte.charCodeAt(0)) % PRIME, 0)}`;

/** A mistake in the program itself. */
export class Mistake extends Problem {
  constructor(message, line) {
    super(message);
    this.line = line;
  }
}

/**
 * Makes `program` the board's main.py, and starts it. The old one stays until the new one has arrived whole, is
 * known to fit, and compiles. Then beforeWriting() may throw to call it off, and keep(bytes) is given the old one,
 * unless it is among `expendable`.
 */
export async function install(link, program, { needsServer = false, ...care }) {
  for (let attempt = 1; ; attempt++) {
    try {
      await repl.enter(link);
      await repl.run(link, "import os\n" + DEFINE_FINGERPRINT);
      if (needsServer && (await repl.run(link, "print('bitflow_server.py' in os.listdir())")) === "False") {
        throw new Problem(NO_SERVER);
      }
      await replaceMain(link, program, care);
      return await repl.startMain(link);
    } catch (error) {
      if (!(error instanceof Damaged) || attempt === ATTEMPTS) throw error;
    }
  }
}

async function replaceMain(link, program, { expendable, keep, beforeWriting }) {
  const old = await repl.run(link, READ_MAIN);
  if (old === fingerprint(program)) return; // writing main.py would clear the data log for nothing
  await requireRoom(link, program);
  const isExpendable = ["", ...expendable].some((bytes) => fingerprint(bytes) === old);
  const worthKeeping = isExpendable ? null : fromLiteral(await repl.run(link, "print(b)"));
  if (worthKeeping !== null && fingerprint(worthKeeping) !== old) throw new Damaged(DAMAGED);

  await upload(link, GUARD + program);
  await requireSyntax(link, program);
  await beforeWriting();
  if (worthKeeping !== null) keep(worthKeeping);
  const write = `f=open('main.py','wb')\nf.write(memoryview(b)[${GUARD.length}:])\nf.close()`;
  await repl.run(link, write, { canStop: false });
  if ((await repl.run(link, READ_MAIN, { canStop: false })) !== fingerprint(program)) throw new Damaged(DAMAGED);
}

async function requireRoom(link, program) {
  const room = (CHUNKS - Number(await repl.run(link, COUNT_CHUNKS))) * CHUNK_BYTES - MAIN_OVERHEAD;
  if (Number.isNaN(room)) throw new Damaged(DAMAGED);
  if (program.length > room) {
    throw new Mistake(`The program has ${program.length} bytes, and the board has room for ${room}. Shorten it.`);
  }
}

/** The commands that add `bytes` to the board's `b`. Nothing in them can end the quotes or steer the REPL. */
export function uploadCommands(bytes) {
  const wrap = (piece) => `b.extend(b'${piece}')`;
  const pieces = [""];
  for (const byte of bytes) {
    const escaped = /[^ -~]|['\\]/.test(byte) ? "\\x" + toHex(byte) : byte;
    if (wrap(pieces.at(-1) + escaped).length > repl.LONGEST_COMMAND) pieces.push("");
    pieces[pieces.length - 1] += escaped;
  }
  return pieces.map(wrap);
}

async function upload(link, bytes) {
  for (const command of ["b=bytearray()", ...uploadCommands(bytes)]) await repl.run(link, command);
  if ((await repl.run(link, "fingerprint(b)")) !== fingerprint(bytes)) throw new Damaged(DAMAGED);
}

/** The bytes that Python printed as b'...'. */
export function fromLiteral(literal) {
  const letters = { n: "\n", r: "\r", t: "\t" };
  const unescape = (_, digits, other) => (digits ? fromHex(digits) : (letters[other] ?? other));
  return literal.slice(2, -1).replace(/\\(?:x(..)|(.))/g, unescape);
}

async function requireSyntax(link, program) {
  try {
    await repl.run(link, "try:exec(b,{})\nexcept EOFError:pass");
  } catch (error) {
    if (error.traceback?.includes("MemoryError")) {
      throw new Mistake("The program is too big for the board's memory. Shorten it.");
    }
    const [, guardedLine, cause] = /"<string>", line (\d+).*\r\n(.*)/.exec(error.traceback ?? "") ?? [];
    if (!cause) throw error;
    const lines = program.split("\n");
    const line = Math.min(guardedLine - 1, lines.length);
    const hint = /\bf["']/.test(lines[line - 1]) ? " The board has no f-strings: use + or format()." : "";
    throw new Mistake(`Line ${line} has a mistake (${cause}).${hint} The board's program was not changed.`, line);
  }
}

/** Passes on what a program prints, until it ends or Stop interrupts it. */
export async function follow(link, onText) {
  const decode = textStream();
  let held = "";
  try {
    for (;;) {
      // A program may be silent for as long as it likes. What may be the start of the banner waits a moment.
      const match = await link.until(/[^]+/, held ? 0.3 : Infinity);
      held += match?.[0] ?? "";
      const end = held.search(BANNER);
      if (end >= 0) return onText(decode(held.slice(0, end)));
      const shown = match ? held.replace(BANNER_BEGUN, "") : held;
      held = held.slice(shown.length);
      onText(decode(shown));
    }
  } catch (error) {
    if (error instanceof Stopped) await repl.interrupt(link);
    throw error;
  }
}
