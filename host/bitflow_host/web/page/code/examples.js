// The example programs, and the model that each was written for.

import { site } from "../site.js";
import { t } from "../words.js";

/**
 * @typedef {object} Example as bitflow_exporter/browser/examples.py gives it
 * @property {string} id
 * @property {string} text
 * @property {string} model the name of a shipped model, or of one that is trained from `learns`
 * @property {{kind: import("../trainer/source.js").Kind, documents: string[][], otherwise: string}} [learns]
 */

export const FIRST_PROGRAM = `import bitflow

start = "Once upon a time"
print(start, end="")
for piece in bitflow.generate(start, tokens=30):
    print(piece, end="")
`;

const ASKING_PROGRAM = `import bitflow

while True:
    print(bitflow.reply(input("You: ")))
`;

/** @type {Record<string, string>} */
const TITLES = {
  ask: t("Ask it something"),
  first: t("First story"),
  lamp: t("Lamp"),
  name_inventor: t("Name inventor"),
  pet: t("Pet"),
  radio_story: t("Radio story"),
  shake_for_a_story: t("Shake for a story"),
  story_together: t("Story together"),
  tune_writer: t("Tune writer"),
  weather_station: t("Weather station"),
};

/** @type {(Example & {name: string})[]} */
export const EXAMPLES = [
  { id: "first", text: FIRST_PROGRAM, model: "stories" },
  { id: "ask", text: ASKING_PROGRAM, model: "chat" },
  ...site.examples,
].map((example) => ({
  ...example,
  name: TITLES[example.id] ?? example.id,
}));

/**
 * The example that a program is, or began as.
 * @param {import("../site.js").Program} program
 */
export const exampleIn = ({ name, text }) => EXAMPLES.find((example) => example.text === text || example.name === name);
