// How the text was split, and how it becomes tokens.

import { directionOf, element, tell } from "../dom.js";
import { button, loadingNotice, oneAtATime, reporting, small, statusLine, tokens } from "./parts.js";
import { sizeProblem } from "./project.js";

const PAUSE_IN_TYPING = 600; // milliseconds

/** @param {import("./main.js").Workshop} workshop */
export function readingCard({ project, trainer, views }) {
  const status = statusLine("reading-status");
  const choices = element("div", { className: "row" });
  const list = element("ol", { id: "documents", ariaLabel: "The first parts, as tokens" });
  /** @type {import("./project.js").Source | undefined} */
  let shown;

  /** @param {string[][]} turns a text, or prompts and replies by turns */
  const item = (turns) =>
    element(
      "li",
      { dir: directionOf(turns.flat().join("")) },
      ...turns.flatMap((pieces, at) => [at ? " → " : "", ...tokens(pieces)]),
    );

  /** @type {(option: string, choice: [string, unknown], at: number) => HTMLElement} */
  const answerButton = (option, [label, value], at) =>
    button(`reading-choice-${at}`, label, () => {
      project.source = { ...project.source, answers: { ...project.source.answers, [option]: value } };
    });

  const read = oneAtATime(async () => {
    const { source } = project;
    const clear = () => {
      for (const part of [choices, list]) part.replaceChildren();
    };
    if (!project.hasText || sizeProblem(source, trainer.site)) {
      clear();
      return tell(status, project.hasText ? "" : "There is no text yet.");
    }
    await reporting(status, async () => {
      const reading = await trainer.ask("read", { source }).finally(clear);
      shown = source;
      tell(status, reading.said, reading.isProblem);
      list.append(...reading.documents.map(item));
      choices.append(...reading.choices.map(answerButton.bind(null, reading.option)));
    });
  });

  const invitation = element(
    "div",
    { className: "stack" },
    small("A model does not see letters or words. It sees tokens: pieces of text from a fixed list."),
    button("read", "Show me my text as tokens", read),
  );
  let timer = 0;
  const readSoon = () => {
    clearTimeout(timer);
    invitation.hidden = trainer.isStarted || trainer.loading !== undefined;
    if (trainer.isStarted && !views.text.hidden) {
      timer = setTimeout(() => shown !== project.source && read(), PAUSE_IN_TYPING);
    }
  };
  project.addEventListener("source", readSoon);
  trainer.addEventListener("change", readSoon);
  views.text.addEventListener("shown", readSoon);

  const title = element("h3", {}, "How the model reads it");
  const card = element("div", {
    className: "card stack scrolls",
    tabIndex: 0,
    role: "group",
    ariaLabel: title.textContent,
  });
  card.append(title, invitation, loadingNotice(trainer), status, choices, list);
  return card;
}
