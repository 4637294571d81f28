// Temperature, seed and most tokens, as they are typed.

import { byId, inputById, parseNumber } from "../dom.js";
import { Problem } from "../problems.js";
import { site } from "../site.js";

const { largestSetting, largestSeed, mostTokens } = site.limits;
const toggle = byId("show-settings");

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  byId("settings").hidden = !isOpen;
  toggle.ariaExpanded = String(isOpen);
}

toggle.onclick = () => setOpen(toggle.ariaExpanded !== "true");

/** @type {(id: string, name: string, least: number, most: number, isWhole: boolean) => number | null} */
function numberIn(id, name, least, most, isWhole) {
  const field = inputById(id);
  if (!field.value.trim()) return null;
  const number = parseNumber(field.value);
  // In a whole number, "1,000" is a thousand to some and one to others.
  if (number >= least && number <= most && !(isWhole && /[.,]/.test(field.value))) return number;
  setOpen(true);
  field.focus();
  throw new Problem(`${name} must be a ${isWhole ? "whole " : ""}number from ${least} to ${most}.`);
}

export const readSettings = () => ({
  temperature: numberIn("temperature", "The temperature", 0, largestSetting, false),
  seed: numberIn("seed", "The seed", 0, largestSeed, true),
  tokens: numberIn("tokens", "Most tokens", 1, mostTokens, true),
});
