// A pupil's text, as it stands in the boxes of the Text view and as the trainer takes it.

/**
 * @typedef {"list" | "prose" | "pairs" | "labels" | "conversations"} Kind What the pupil chose to make.
 *
 * @typedef {object} Source
 * @property {Kind} kind
 * @property {string[][]} rows What is in each row of boxes: an item; the whole of the prose; some lines and their
 *   answer or label; or the turns of a conversation.
 * @property {string} [otherwise] what to say when no answer fits
 * @property {number} [closeness] from 0 to 1
 * @property {boolean} [isExample] until it is changed
 *
 * @typedef {object} Unread What releases before 0.5.0 stored. With no text, it stands for nothing chosen yet.
 * @property {undefined} [kind]
 * @property {string} text
 * @property {string} split "", "lines", "paragraphs", "passages" or "table"
 * @property {{ name: string, data: string }} [file] in base64, used in place of the text
 * @property {Record<string, unknown>} [answers] to the reader's questions
 */

/** @param {Kind | undefined} kind Whether its model picks among answers or labels, and writes nothing. */
export const picks = (kind) => kind === "pairs" || kind === "labels";

/** @param {Kind} kind */
export const isPlain = (kind) => kind === "list" || kind === "prose";

/** @param {string} text */
export const linesOf = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** @param {string[]} row */
export const isBlank = (row) => !row.some((box) => box.trim());

/** @param {Source | Unread} source */
export const hasText = (source) =>
  source.kind ? !source.rows.every(isBlank) : Boolean(source.file || source.text.trim());

/**
 * @param {string[]} turns
 * @returns {string[][]} Each line with its reply.
 */
export const exchangesOf = (turns) =>
  Array.from({ length: Math.ceil(turns.length / 2) }, (_, at) => [turns[2 * at], turns[2 * at + 1] ?? ""]);

/**
 * The texts to learn, each as one string or as its turns.
 * @param {Source} source
 * @returns {string[][]}
 */
export function documentsOf({ kind, rows }) {
  const filled = rows.filter((row) => !isBlank(row)).map((row) => row.map((box) => box.trim()));
  if (picks(kind))
    return filled.flatMap(([lines, label]) =>
      (linesOf(lines).length ? linesOf(lines) : [""]).map((line) => [line, label]),
    );
  return isPlain(kind)
    ? filled
    : filled.map((turns) => exchangesOf(turns).flatMap((pair) => (isBlank(pair) ? [] : pair)));
}

/**
 * Puts any documents into the boxes of a kind. Every word is kept, though a box may be left to fill.
 * @param {Kind} kind
 * @param {string[][]} documents
 * @returns {string[][]}
 */
export function rowsOf(kind, documents) {
  if (kind === "prose") return [[documents.map((turns) => turns.join("\n")).join("\n\n")]];
  if (kind === "list") return documents.map((turns) => [turns.join(" ")]);
  if (kind === "conversations") return documents.map((turns) => exchangesOf(turns).flat());
  /** @type {Map<string | number, string[]>} */
  const rows = new Map();
  for (const [at, [text, label]] of documents.flatMap(exchangesOf).entries()) {
    const key = label || (kind === "pairs" ? at : ""); // questions with no answer yet do not share one
    const [line, row] = [linesOf(text).join(" "), rows.get(key)];
    if (row) row[0] += `\n${line}`;
    else rows.set(key, [line, label]);
  }
  return [...rows.values()];
}

/**
 * The source with more documents in it. Lines join the label or answer that it has already.
 * @type {(source: Source, documents: string[][]) => Source}
 */
export const withDocuments = (source, documents) =>
  changed(source, { rows: rowsOf(source.kind, [...documentsOf(source), ...documents]) });

/** @type {(source: Source, change: Partial<Source>) => Source} */
export const changed = ({ isExample: _, ...source }, change) => ({ ...source, ...change });

/**
 * The first empty box whose partner is filled, as its row and its place in that row.
 * @param {Source} source
 */
export function firstGap({ kind, rows }) {
  for (const [row, boxes] of isPlain(kind) ? [] : rows.entries()) {
    const box = boxes.findIndex((text, at) => !text.trim() && boxes[at ^ 1]?.trim());
    if (box >= 0) return { row, box };
  }
}

/** @param {Source} source */
export const sizeOf = (source) => new TextEncoder().encode(documentsOf(source).flat().join("")).length;

/**
 * As `Source` in bitflow_exporter/browser/reading.py.
 * @param {Source} source
 */
export const forTrainer = (source) => ({
  kind: source.kind,
  documents: documentsOf(source),
  otherwise: source.otherwise?.trim() ?? "",
  closeness: source.closeness ?? null,
});

/**
 * Whether the two would make the same model.
 * @type {(one: Source | Unread, other: Source | Unread) => boolean}
 */
export function isSame(one, other) {
  const [first, second] = [one, other].map((source) => JSON.stringify(source.kind ? forTrainer(source) : source));
  return first === second;
}

/**
 * For a file, or a preview.
 * @param {Source | Unread} source
 */
export function asText(source) {
  if (!source.kind) return source.file?.name ?? source.text;
  const documents = documentsOf(source);
  if (source.kind === "conversations") {
    const turn = (/** @type {string} */ text, /** @type {number} */ at) => `${at % 2 ? "Assistant" : "User"}: ${text}`;
    return documents.map((turns) => turns.map(turn).join("\n")).join("\n\n");
  }
  return documents
    .map((turns) => turns.join(" → "))
    .join(documents.flat().some((text) => text.includes("\n")) ? "\n\n" : "\n");
}
