// The page's own words for what the trainer's Python reports. Each error and remark comes as a code and its facts.

import { Problem } from "../problems.js";
import { t } from "../words.js";

/** @typedef {{message: string, code: string, facts: Record<string, any>}} Report */

/** @type {Record<string, (facts: any) => string>} */
const WORDS = {
  damaged_model: () => t("This project's model is damaged. Its text is safe, so train it again."),
};

/** @param {Report} report An error or a remark. One with no words here keeps those of the command line. */
export const worded = ({ message, code, facts }) => WORDS[code]?.(facts) ?? message;

/** @param {Report | string} report */
export function problemFromPython(report) {
  if (typeof report === "string") return new Problem(report);
  return Object.assign(new Problem(worded(report)), { code: report.code, facts: report.facts });
}
