// Putting the board's complaints, and what pasted text does to a program, in words for a pupil.

import { site } from "../site.js";
import { t } from "../words.js";

/** @typedef {{message: string, line?: number, fix?: {label: string, text: string}}} Mistake */

/** @param {string} plain */
const lookingLike = (plain) => site.lookAlikes.find((kind) => kind.plain === plain)?.characters ?? "";
const [SINGLE, DOUBLE] = ["'", '"'].map((plain) => `[${plain}${lookingLike(plain)}]`);
/** @type {Record<string, string>} What each plain character's look-alikes are called. */
const LOOK_ALIKES = { "'": t("a curly quote"), '"': t("a curly quote"), " ": t("a no-break space"), "-": t("a dash") };
const CONTROL = /[\x00-\x08\x0b\x0e-\x1f]/g; // these would steer the board, even from inside a string
const PIECES = new RegExp(
  [
    String.raw`(?<text>#.*|"""[^]*?"""|'''[^]*?'''|"(?:\\[^]|[^"\\\n])*"|'(?:\\[^]|[^'\\\n])*')`,
    // Between curly quotes, an apostrophe is part of the words.
    `${DOUBLE}{3}(?<long>[^]*?)${DOUBLE}{3}|${DOUBLE}(?<double>.*?)${DOUBLE}`,
    String.raw`${SINGLE}(?<single>.*?)${SINGLE}(?!\p{L})`,
    String.raw`[^\x00-\x7f]`,
  ].join("|"),
  "gu",
);
const OPENS_BLOCK = /^\s*(?:if|elif|else|for|while|def|class|try|except|finally|with)\b/;
const IS_UNFINISHED = /(?:[-+*/%=<>.]|\b(?:and|or|not|in|import))\s*$/;

/** @type {(program: string, at: number) => number} */
const lineAt = (program, at) => program.slice(0, at).split("\n").length;

/**
 * Finds what a worksheet puts in place of quotes, spaces and minus signs. In a string or a comment they are harmless.
 * @param {string} program
 * @returns {Mistake | null}
 */
export function findLookAlikes(program) {
  const names = new Set();
  let first = Infinity;
  /** @type {(character: string, at: number) => string} */
  const plain = (character, at) => {
    const kind = site.lookAlikes.find(({ characters }) => characters.includes(character));
    if (!kind && !/[\p{Cc}\p{Cf}\p{Z}]/u.test(character)) return character;
    names.add((kind && LOOK_ALIKES[kind.plain]) || t("an invisible character"));
    first = Math.min(first, lineAt(program, at));
    return kind?.plain ?? (/\p{Z}/u.test(character) ? " " : "");
  };
  const mended = program.replace(PIECES, (piece, text, long, double, single, at) => {
    if (text) return piece;
    const inside = long ?? double ?? single;
    if (inside === undefined) return plain(piece, at);
    const quotes = (piece.length - inside.length) / 2;
    const [open, close] = [piece.slice(0, quotes), piece.slice(-quotes)];
    return [open, close].map((end) => [...end].map((quote) => plain(quote, at)).join("")).join(inside);
  });
  for (const control of program.matchAll(CONTROL)) plain(control[0], control.index);
  if (!names.size) return null;
  const facts = { line: String(first), things: [...names] };
  return {
    message:
      names.size > 1
        ? t("From line {line} on, the program has {things}, as pasted text often does. Python needs plain ones.", facts)
        : t("Line {line} has {things}, as pasted text often does. Python needs plain ones.", facts),
    line: first,
    fix: { label: t("Fix them all"), text: mended.replace(CONTROL, "") },
  };
}

/**
 * @param {string} program
 * @param {string} traceback From compiling the program.
 * @returns {Mistake}
 */
export function explainSyntax(program, traceback) {
  const { line: reported, cause } = readTraceback(traceback);
  if (cause.startsWith("MemoryError"))
    return { message: t("The program is too big for the board's memory. Shorten it.") };
  // With strings and comments blanked out, every character keeps its place.
  const code = program.replace(PIECES, (piece) => piece.replace(/[^\n]/g, piece[0] === "#" ? " " : "_"));
  const lines = code.split("\n");
  const written = program.split("\n");
  const at = reported ?? lines.length;
  /** @type {(line: number, word: (facts: {line: string}) => string) => Mistake} */
  const on = (line, word) => ({ message: word({ line: String(line) }), line });

  if (/\bf["']/i.test(written[at - 1] ?? ""))
    return on(at, (facts) => t("Line {line} has an f-string, which the board lacks. Use `+` or `format()`.", facts));
  if (/["']/.test(lines[at - 1] ?? ""))
    return on(at, (facts) => t("Line {line} has a quote that is never closed.", facts));
  const open = unclosedBrackets(code).findLast((place) => lineAt(code, place) <= at);
  if (open !== undefined)
    return on(lineAt(code, open), (facts) =>
      t("Line {line} has a `{bracket}` that is never closed.", { ...facts, bracket: code[open] }),
    );

  // The board notices that a line is unfinished only when it has read the next one.
  const before = lines.slice(0, at - 1).findLastIndex((line) => line.trim());
  const isInBrackets = unclosedBrackets(lines.slice(0, at - 1).join("\n")).length > 0;
  if (before >= 0 && !isInBrackets) {
    const statement =
      withoutBrackets(lines.slice(0, before + 1).join("\n"))
        .split("\n")
        .at(-1) ?? "";
    if (IS_UNFINISHED.test(statement) && !/import\s*\*\s*$|\d\.\s*$|\.{3}\s*$/.test(statement)) {
      return on(before + 1, (facts) => t("Line {line} is not finished.", facts));
    }
    if (OPENS_BLOCK.test(statement) && !statement.includes(":")) {
      const end = lines[before].trimEnd().length;
      const text = written.with(before, `${written[before].slice(0, end)}:${written[before].slice(end)}`).join("\n");
      return {
        ...on(before + 1, (facts) => t("Line {line} needs a colon `:` at its end.", facts)),
        fix: { label: t("Add the colon"), text },
      };
    }
    if (/:\s*$/.test(statement) && indent(lines[at - 1] ?? "") <= indent(statement)) {
      return on(before + 1, (facts) =>
        t("Line {line} ends with a colon, so the line after it must be indented. Tab indents.", facts),
      );
    }
  }
  const line = Math.min(at, lines.findLastIndex((text) => text.trim()) + 1);
  if (cause.startsWith("IndentationError"))
    return on(line, (facts) => t("Line {line} does not line up with the lines above it.", facts));
  return on(line, (facts) => t("Line {line} has a mistake ({cause}).", { ...facts, cause }));
}

/**
 * @param {string} traceback From running the program.
 * @returns {Mistake}
 */
export function explainFailure(traceback) {
  const { line, cause } = readTraceback(traceback);
  if (!line) return { message: t("The program went wrong: {cause}", { cause }) };
  return { message: t("Line {line} went wrong: {cause}", { line: String(line), cause }), line };
}

/** @param {string} traceback */
function readTraceback(traceback) {
  const frames = /^Traceback.*\n(?: {2}File .*\n)*/.exec(traceback)?.[0] ?? "";
  const line = [...frames.matchAll(/"(?:main\.py|<stdin>)", line (\d+)(?!\d|, in input)/g)].at(-1)?.[1];
  return { line: line ? Number(line) : undefined, cause: traceback.slice(frames.length).trim().slice(0, 300) };
}

/** @param {string} line */
const indent = (line) => line.search(/\S|$/);

/** @param {string} code */
function unclosedBrackets(code) {
  /** @type {number[]} */
  const open = [];
  for (const { 0: bracket, index } of code.matchAll(/[()[\]{}]/g)) {
    if ("([{".includes(bracket)) open.push(index);
    else open.pop();
  }
  return open;
}

/**
 * Leaves each statement on one line.
 * @param {string} code
 */
function withoutBrackets(code) {
  let depth = 0;
  return code.replace(/\\\n|./gs, (piece) => {
    if ("([{".includes(piece)) depth += 1;
    const shown = depth > 0 || piece.length > 1 ? "~" : piece;
    if (")]}".includes(piece)) depth -= 1;
    return shown;
  });
}
