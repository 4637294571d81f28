// Temperature, seed and most tokens, as they are typed.

import { byId, inputById, parseNumber } from "../dom.js";
import { Problem } from "../problems.js";
import { site } from "../site.js";
import { t } from "../words.js";

const { largestSetting, largestSeed, mostTokens } = site.limits;
const toggle = byId("show-settings");

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  byId("settings").hidden = !isOpen;
  toggle.ariaExpanded = String(isOpen);
}

toggle.onclick = () => setOpen(toggle.ariaExpanded !== "true");

/** @type {(id: string, complaint: string, least: number, most: number, isWhole: boolean) => number | null} */
function numberIn(id, complaint, least, most, isWhole) {
  const field = inputById(id);
  if (!field.value.trim()) return null;
  const number = parseNumber(field.value);
  // In a whole number, "1,000" is a thousand to some and one to others.
  if (number >= least && number <= most && !(isWhole && /[.,]/.test(field.value))) return number;
  setOpen(true);
  field.focus();
  throw new Problem(complaint);
}

export const readSettings = () => ({
  temperature: numberIn(
    "temperature",
    t("The temperature must be a number from 0 to {most}.", { most: largestSetting }),
    0,
    largestSetting,
    false,
  ),
  seed: numberIn(
    "seed",
    t("The seed must be a whole number from 0 to {most}.", { most: String(largestSeed) }),
    0,
    largestSeed,
    true,
  ),
  tokens: numberIn(
    "tokens",
    t("Most tokens must be a whole number from 1 to {most}.", { most: String(mostTokens) }),
    1,
    mostTokens,
    true,
  ),
});
