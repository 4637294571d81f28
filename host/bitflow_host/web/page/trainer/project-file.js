// A project as one JSON file, to take to the next lesson or another computer. It opens without the trainer.

import { confirmed, download } from "../dom.js";
import { Problem } from "../problems.js";

export const PROJECT_SUFFIX = ".bitflow";
const VERSION = 1;

/** @param {import("./main.js").Workshop} workshop */
export function saveProject({ project, currentProgram }) {
  const { name, source, model } = project;
  const record = { bitflowProject: VERSION, name, source, model, program: currentProgram() };
  download(project.fileStem + PROJECT_SUFFIX, JSON.stringify(record));
}

/**
 * Gives false if the pupil would rather keep the work that is open.
 * @param {File} file
 * @param {import("./main.js").Workshop} workshop
 */
export async function openProject(file, { project, setProgram }) {
  const record = parse(file.name, await file.text());
  const question = `Open ${file.name} in place of the text and model that you have now?`;
  if ((project.hasText || project.model) && !(await confirmed(question, "Open it"))) return false;
  Object.assign(project, { name: record.name, source: record.source, model: record.model });
  if (record.program.text.trim()) setProgram(record.program);
  return true;
}

/** @type {(...values: unknown[]) => boolean} */
const areStrings = (...values) => values.every((value) => typeof value === "string");

/** @param {any} source */
const isSource = (source) =>
  areStrings(source?.text, source?.split) && (!source.file || areStrings(source.file.name, source.file.data));

/** @param {any} model */
const isModel = (model) =>
  areStrings(model.weights, model.summary) &&
  Number.isInteger(model.steps) &&
  Array.isArray(model.losses) &&
  model.losses.every(Number.isFinite) &&
  Array.isArray(model.samples) &&
  model.samples.every((/** @type {any} */ sample) => areStrings(sample?.text)) &&
  isSource(model.source);

/**
 * @param {string} name
 * @param {string} text
 */
function parse(name, text) {
  let record;
  try {
    record = JSON.parse(text);
  } catch {
    // The message below covers it.
  }
  if (record?.bitflowProject > VERSION) {
    throw new Problem(`${name} was saved by a newer BitFlow. Open it on the page where it was made.`);
  }
  const isWhole =
    record?.bitflowProject === VERSION &&
    areStrings(record.name, record.program?.name, record.program?.text) &&
    isSource(record.source) &&
    (!record.model || isModel(record.model));
  if (!isWhole)
    throw new Problem(`${name} is damaged, or is not a BitFlow project. Choose a file from "Save the project".`);
  return record;
}
