// Step 3: the pupil's model, or a shipped one, beside the model that training started from.

import { directionOf, element, tell } from "../dom.js";
import { CHAT_WARNING } from "../kinds.js";
import { Guesses } from "./guesses.js";
import { button, labelled, loadingNotice, oneAtATime, reporting, small, statusLine } from "./parts.js";

const [OWN, BASE] = ["", "base"];
const LONGEST_PROMPT = 1000; // characters

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountTry(view, { project, trainer, desk }) {
  const status = statusLine("try-status");
  const warning = element("p", { className: "note", hidden: true }, CHAT_WARNING);
  const choice = element("select", { id: "try-model" });
  const prompt = element("textarea", {
    id: "try-prompt",
    ariaLabel: "Your words",
    placeholder: "Type the first few words, or leave this empty",
    rows: 2,
    spellcheck: false,
    maxLength: LONGEST_PROMPT,
    className: "grow",
    value: desk.get("trainer.prompt") ?? "",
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
    labelled("Temperature", temperature),
    degrees,
    small("0 is careful, 2 is wild."),
  );
  /** @type {Guesses[]} */
  const columns = ["try-chosen", "try-base"].map((id, at) => new Guesses(id, (piece) => take(columns[at], piece)));
  /** @type {AbortController | undefined} */
  let writing;
  let jobs = 0;
  let isOwnTemperature = true; // the model's, as on the board, until the slider is moved

  /** A project file can name anything, so only a model that the page has is believed. */
  const startOfChosen = () =>
    (choice.value === OWN && trainer.site.models.find((name) => name === project.model?.startedFrom)) || BASE;

  /** What to ask each column that is showing. */
  const questions = () =>
    columns
      .filter((column) => !column.card.hidden)
      .map((column, at) => {
        const name = at ? startOfChosen() : choice.value;
        const model = name === OWN ? { weights: project.model?.weights } : { shipped: name };
        return {
          column,
          given: {
            model,
            prompt: prompt.value,
            reply: column.reply,
            temperature: isOwnTemperature && !at ? null : temperature.valueAsNumber,
          },
        };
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
      chosen.column.show(prediction);
      fitControls(prediction);
      const [, base] = questions();
      base?.column.show(await trainer.ask("predict", base.given));
      tell(status, "");
    }),
  );

  /** @param {{ kind: string, temperature?: number }} prediction */
  function fitControls({ kind, temperature: used }) {
    warmth.hidden = writeButton.hidden = kind === "labels";
    warning.hidden = kind !== "chat" || choice.value === OWN;
    columns[1].card.hidden = kind === "labels" || choice.value === BASE;
    prompt.placeholder = kind === "text" ? "Type the first few words, or leave this empty" : "Say something";
    if (isOwnTemperature) temperature.valueAsNumber = used ?? 1;
    degrees.value = temperature.valueAsNumber.toFixed(2);
  }

  function temperatureMoved() {
    isOwnTemperature = false;
    degrees.value = temperature.valueAsNumber.toFixed(2);
    refresh();
  }

  function refresh() {
    startButton.hidden = trainer.isStarted || trainer.loading !== undefined;
    if (trainer.isStarted && !view.hidden) predict();
  }

  function promptChanged() {
    writing?.abort();
    if (prompt.value !== (desk.get("trainer.prompt") ?? "")) desk.set("trainer.prompt", prompt.value);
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
    const writings = questions().map(({ column, given }) => {
      column.begin(column.answers ? column.reply : prompt.value);
      return trainer.ask("write", given, { signal, report: (piece) => signal.aborted || column.write(piece) });
    });
    await whileBusy(() => Promise.all(writings));
  }

  function modelChosen() {
    columns[0].title = choice.value || "Your model";
    columns[1].title = choice.value === OWN ? `${startOfChosen()}, before it read your text` : BASE;
    isOwnTemperature = true;
    for (const column of columns) column.clear();
    promptChanged();
  }

  function listModels() {
    const names = [...(project.model ? [OWN] : []), ...trainer.site.models.toReversed()];
    choice.replaceChildren(...names.map((value) => element("option", { value }, value || "Your model")));
    modelChosen();
  }

  const writeButton = button("try-write", "Write", write, "primary");
  const startButton = button("try-start", "Show its guesses", predict);
  const clear = () => {
    prompt.value = "";
    promptChanged();
  };
  [prompt.oninput, temperature.oninput, choice.onchange] = [promptChanged, temperatureMoved, modelChosen];
  prompt.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    (writeButton.hidden ? predict : write)();
  };
  project.addEventListener("model", listModels);
  trainer.addEventListener("change", refresh);
  view.addEventListener("shown", refresh);
  listModels();

  view.append(
    element("div", { className: "row ends" }, labelled("Model", choice), warmth),
    element("div", { className: "row" }, prompt, writeButton, button("try-clear", "Clear", clear)),
    warning,
    element("div", { className: "row" }, startButton, loadingNotice(trainer), status),
    element("div", { className: "split fill" }, ...columns.map((column) => column.card)),
  );
}
