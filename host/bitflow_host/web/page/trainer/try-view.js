// Step 4: the pupil's model, or a shipped one. A writer is shown beside the model that its training started from.

import { directionOf, element, tell } from "../dom.js";
import { CHAT_WARNING } from "../kinds.js";
import { language, t } from "../words.js";
import { closenessDial } from "./closeness.js";
import { Guesses } from "./guesses.js";
import { button, labelled, loadingNotice, oneAtATime, reporting, small, statusLine, trainingBar } from "./parts.js";
import { Picked } from "./picked.js";
import { documentsOf, picks } from "./source.js";

const [OWN, BASE] = ["", "base"];
const LONGEST_PROMPT = 1000; // characters
/** @type {Record<string, string>} */
const PLACEHOLDERS = {
  text: t("Type the first few words, or leave this empty"),
  chat: t("Say something"),
  labels: t("Ask it or tell it something"),
};

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountTry(view, workshop) {
  const { project, trainer, training } = workshop;
  const status = statusLine("try-status");
  const warning = element("p", { className: "note", hidden: true }, CHAT_WARNING);
  const choice = element("select", { id: "try-model" });
  const prompt = element("textarea", {
    id: "try-prompt",
    ariaLabel: t("Your words"),
    rows: 1,
    spellcheck: false,
    maxLength: LONGEST_PROMPT,
    className: "grow",
  });
  const temperature = element("input", {
    id: "try-temperature",
    type: "range",
    min: "0",
    max: "2",
    step: "0.05",
    value: "1",
  });
  const degrees = element("output");
  const warmth = element(
    "div",
    { className: "row" },
    labelled(t("Temperature"), temperature),
    degrees,
    small(t("0 is careful, 2 is wild.")),
  );
  /** @type {Guesses[]} */
  const columns = ["try-chosen", "try-base"].map((id, at) => new Guesses(id, (piece) => take(columns[at], piece)));
  const picked = new Picked(workshop);
  const dial = closenessDial(workshop);
  /** @type {AbortController | undefined} */
  let writing;
  let jobs = 0;
  let isOwnTemperature = true; // the model's, as on the board, until the slider is moved

  /** A project file can name anything, so only a model that the page has is believed. */
  const startOfChosen = () =>
    (choice.value === OWN && trainer.site.models.find((name) => name === project.model?.startedFrom)) || BASE;

  /** What to ask the model of each column. */
  const questions = () =>
    columns.slice(0, choice.value === BASE ? 1 : 2).map((column, at) => {
      const name = at ? startOfChosen() : choice.value;
      const learnt = name === OWN ? project.model?.source : undefined;
      const given = {
        model: name === OWN ? { weights: project.model?.weights } : { shipped: name },
        documents: learnt?.kind ? documentsOf(learnt) : [],
        prompt: prompt.value,
        reply: column.reply,
        temperature: isOwnTemperature && !at ? null : temperature.valueAsNumber,
      };
      return { column, given };
    });

  /**
   * A screen reader waits until the view has stopped changing.
   * @param {() => Promise<unknown>} work
   */
  async function whileBusy(work) {
    view.ariaBusy = String(++jobs > 0);
    await reporting(status, work).finally(() => {
      view.ariaBusy = String(--jobs > 0);
    });
  }

  const predict = oneAtATime(() =>
    whileBusy(async () => {
      const [chosen] = questions();
      const prediction = await trainer.ask("predict", chosen.given);
      fitControls(prediction);
      tell(status, training.problem, Boolean(training.problem));
      if (prediction.kind === "labels") return picked.show(chosen.given.prompt, prediction);
      chosen.column.show(prediction);
      const [, base] = questions();
      base?.column.show(await trainer.ask("predict", base.given));
    }),
  );

  /** @param {{ kind: string, temperature?: number }} prediction */
  function fitControls({ kind, temperature: used }) {
    const isWriter = kind !== "labels";
    warmth.hidden = writeButton.hidden = columns[0].card.hidden = !isWriter;
    columns[1].card.hidden = !isWriter || choice.value === BASE;
    for (const part of [...picked.cards, picked.form]) part.hidden = isWriter;
    dial.hidden = choice.value !== OWN || typeof project.model?.closeness !== "number";
    warning.hidden = kind !== "chat" || choice.value === OWN;
    prompt.placeholder = PLACEHOLDERS[kind];
    if (isOwnTemperature) temperature.valueAsNumber = used ?? 1;
    degrees.value = temperature.valueAsNumber.toLocaleString(language, { minimumFractionDigits: 2 });
  }

  function temperatureMoved() {
    isOwnTemperature = false;
    degrees.value = temperature.valueAsNumber.toLocaleString(language, { minimumFractionDigits: 2 });
    refresh();
  }

  function refresh() {
    startButton.hidden = trainer.isStarted || trainer.loading !== undefined;
    if (trainer.isStarted && !view.hidden) predict();
  }

  function promptChanged() {
    writing?.abort();
    if (prompt.value !== (project.work.prompt ?? "")) project.change({ prompt: prompt.value });
    prompt.dir = directionOf(prompt.value);
    for (const column of columns) {
      column.reply = "";
      column.begin("");
    }
    refresh();
  }

  /** @type {(column: Guesses, piece: string) => void} */
  function take(column, piece) {
    writing?.abort();
    if (column.answers) {
      column.reply += piece;
      column.begin(column.reply);
      return refresh();
    }
    prompt.value = (prompt.value + piece).slice(0, LONGEST_PROMPT);
    prompt.scrollTop = prompt.scrollHeight;
    promptChanged();
  }

  async function write() {
    writing?.abort();
    writing = new AbortController();
    const { signal } = writing;
    const writings = questions().map(async ({ column, given }) => {
      column.begin(column.answers ? column.reply : prompt.value);
      const report = (/** @type {string} */ piece) => signal.aborted || column.write(piece);
      const { isCopied } = await trainer.ask("write", given, { signal, report });
      if (!signal.aborted && given.documents.length) column.mark(isCopied);
    });
    await whileBusy(() => Promise.all(writings));
  }

  function modelChosen() {
    const base = startOfChosen();
    columns[0].title = choice.value || t("Your model");
    columns[1].title = choice.value === OWN ? t("Before it read your text ({model})", { model: base }) : base;
    isOwnTemperature = true;
    for (const column of columns) column.clear();
    fitControls({ kind: choice.value === OWN && picks(project.model?.source.kind) ? "labels" : "text" });
    promptChanged();
  }

  function listModels() {
    const names = [...(project.model ? [OWN] : []), ...trainer.site.models.toReversed()];
    choice.replaceChildren(...names.map((value) => element("option", { value }, value || t("Your model"))));
    prompt.value = project.work.prompt ?? "";
    modelChosen();
  }

  const writeButton = button("try-write", t("Write"), write, "primary");
  const startButton = button("try-start", t("Show its guesses"), predict);
  const clear = () => {
    prompt.value = "";
    prompt.focus();
    promptChanged();
  };
  [temperature.oninput, choice.onchange] = [temperatureMoved, modelChosen];
  prompt.oninput = () => {
    promptChanged();
    if (!startButton.hidden) predict();
  };
  prompt.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    (writeButton.hidden ? predict : write)();
  };
  project.addEventListener("model", listModels);
  training.addEventListener("change", () => !training.run && tell(status, training.problem, Boolean(training.problem)));
  trainer.addEventListener("change", refresh);
  view.addEventListener("shown", refresh);
  listModels();

  view.append(
    element(
      "div",
      { className: "row ends" },
      /** @type {HTMLElement} */ (view.querySelector("h2")),
      labelled(t("Model"), choice),
      warmth,
    ),
    element("div", { className: "row" }, prompt, writeButton, button("try-clear", t("Clear"), clear)),
    warning,
    element(
      "div",
      { id: "try-news", className: "row" },
      startButton,
      loadingNotice(trainer),
      trainingBar(training),
      status,
    ),
    element("div", { className: "split fill" }, ...columns.map((column) => column.card), ...picked.cards),
    dial,
    picked.form,
  );
}
