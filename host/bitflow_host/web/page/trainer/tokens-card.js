// The text as the model sees it: in tokens.

import { directionOf, element, tell } from "../dom.js";
import { plural, t } from "../words.js";
import { obstacleIn } from "./makes.js";
import { button, oneAtATime, reporting, small, statusLine, tokens } from "./parts.js";
import { worded } from "./remarks.js";
import { forTrainer } from "./source.js";

const PAUSE_IN_TYPING = 600; // milliseconds

/** @param {string[][]} turns a text, or prompts and replies by turns */
const item = (turns) =>
  element(
    "li",
    { dir: directionOf(turns.flat().join("")) },
    ...turns.flatMap((pieces, at) => [at ? " → " : "", ...tokens(pieces)]),
  );

/**
 * Gives the card, and the button that shows it.
 * @param {import("./main.js").Workshop} workshop
 */
export function tokensCard({ project, trainer }) {
  const status = statusLine("reading-status");
  const list = element("ol", { id: "documents" });
  const title = t("How the model reads it");
  const card = element(
    "div",
    { id: "tokens-card", className: "card stack scrolls", tabIndex: 0, role: "group", ariaLabel: title, hidden: true },
    element("h3", {}, title),
    small(t("A model does not see letters or words. It sees tokens: pieces of text from a fixed list.")),
    status,
    list,
  );

  const read = oneAtATime(async () => {
    const { source } = project;
    const obstacle = source.kind ? obstacleIn(source, trainer.site.largestText) : t("There is no text yet.");
    if (obstacle || !source.kind) {
      list.replaceChildren();
      return tell(status, obstacle ?? "");
    }
    await reporting(status, async () => {
      const shown = await trainer.ask("tokens", { source: forTrainer(source) }).finally(() => list.replaceChildren());
      const count = plural("Your text makes {count} token.", "Your text makes {count} tokens.", {
        count: shown.tokens,
      });
      tell(status, [count, ...shown.remarks.map(worded)].join(" "));
      list.append(...shown.documents.map(item));
    });
  });

  const toggle = button("read", t("Show it as tokens"), () => {
    card.hidden = !card.hidden;
    toggle.ariaExpanded = String(!card.hidden);
    if (!card.hidden) read();
  });
  toggle.ariaExpanded = "false";
  let timer = 0;
  project.addEventListener("source", () => {
    clearTimeout(timer);
    if (!card.hidden) timer = setTimeout(read, PAUSE_IN_TYPING);
  });
  return { card, toggle };
}
