// Release 0.2.0 kept the program box, and each program taken off a board, in local storage.

import { newDeskId } from "./desk.js";
import { writeDesk } from "./storage.js";

const DRAFT = "bitflow.draft";
const KEPT = "bitflow.kept."; // followed by the time; the value is the file's bytes

/** @returns {[string, string][]} */
function oldEntries() {
  try {
    return Object.entries(localStorage).filter(([key]) => key === DRAFT || key.startsWith(KEPT));
  } catch {
    return []; // storage is forbidden, and so it was for 0.2.0
  }
}

export function removeOldEntries() {
  for (const [key] of oldEntries()) localStorage.removeItem(key);
}

/** Moves them to a desk of their own. If the database refuses, they stay, and are given as a desk's things. */
export async function migrate() {
  const entries = oldEntries().sort();
  if (!entries.length) return null;
  const programs = entries
    .filter(([key]) => key !== DRAFT)
    .map(([key, bytes], at) => ({ name: `From the board ${at + 1}`, bytes, time: Number(key.slice(KEPT.length)) }));
  /** @type {Map<string, unknown>} */
  const things = new Map([["programs", programs]]);
  const text = new Map(entries).get(DRAFT);
  if (text !== undefined) things.set("draft", { name: "", text });
  try {
    await writeDesk(newDeskId(), things);
  } catch {
    return things;
  }
  removeOldEntries();
  return null;
}
