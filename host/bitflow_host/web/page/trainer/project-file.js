// A project as one JSON file, to take to the next lesson or another computer. It opens without the trainer.

import { download } from "../dom.js";
import { Problem } from "../problems.js";
import { t } from "../words.js";
import { MAKES } from "./makes.js";
import { isPlain, picks } from "./source.js";

/** @typedef {import("./project.js").Work} Work */

const SUFFIX = ".bitflow";
const VERSION = 2; // version 1 differs in having only `Unread` sources

/**
 * @param {import("./main.js").Workshop} workshop
 * @param {Work} work
 */
export function saveProject({ project, currentProgram }, work = project.work) {
  const [name, { source, model, withProgram = false }] = [project.nameOf(work), work];
  const record = { bitflowProject: VERSION, name, source, model, withProgram, program: currentProgram() };
  download(project.stemOf(work) + SUFFIX, JSON.stringify(record));
}

/**
 * A browser may add to the name of a download, as in "jokes.bitflow (1)".
 * @param {File} file
 */
export const isProject = (file) => file.name.toLowerCase().includes(SUFFIX);

/** @type {(...values: unknown[]) => boolean} */
const areStrings = (...values) => values.every((value) => typeof value === "string");

/** @type {(values: unknown, test: (value: any) => boolean) => boolean} */
const isListOf = (values, test) => Array.isArray(values) && values.every(test);

/** @param {any} source */
function isSource(source) {
  const { kind, rows, otherwise = "", closeness = 0, text, split, file } = source ?? {};
  if (kind === undefined) return areStrings(text, split) && (!file || areStrings(file.name, file.data));
  /** @param {unknown[]} row */
  const fits = (row) => (isPlain(kind) ? row.length === 1 : picks(kind) ? row.length === 2 : row.length % 2 === 0);
  return (
    Object.hasOwn(MAKES, kind) &&
    isListOf(rows, (row) => isListOf(row, (box) => areStrings(box)) && fits(row)) &&
    areStrings(otherwise) &&
    Number.isFinite(closeness)
  );
}

/** @param {any} model */
const isModel = (model) =>
  areStrings(model.weights, model.summary ?? "") &&
  Number.isInteger(model.steps) &&
  isListOf(model.losses, Number.isFinite) &&
  isListOf(model.samples, (sample) => areStrings(sample?.text)) &&
  isListOf(model.remarks ?? [], (remark) => areStrings(remark?.code) && Boolean(remark.facts)) &&
  isSource(model.source);

/**
 * @param {string} file Its name.
 * @param {string} text
 * @returns {{work: Work, program: import("../site.js").Program}}
 */
export function parseProject(file, text) {
  let record;
  try {
    record = JSON.parse(text);
  } catch {
    // The message below covers it.
  }
  if (record?.bitflowProject > VERSION) {
    throw new Problem(t("{file} was saved by a newer BitFlow. Open it on the page where it was made.", { file }));
  }
  const isWhole =
    record?.bitflowProject >= 1 &&
    areStrings(record.name, record.program?.name, record.program?.text) &&
    isSource(record.source) &&
    (!record.model || isModel(record.model));
  if (!isWhole) {
    throw new Problem(
      t("{file} is damaged, or is not a BitFlow project. Choose a file from “Save the project”.", { file }),
    );
  }
  const { name, source, model, withProgram, program } = record;
  return { work: { name, source, model: model ?? undefined, withProgram: withProgram === true }, program };
}
