// Step 2: one button, a curve and samples.

import { directionOf, element, keepingEndInView, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { drawCurve, newCurve } from "./curve.js";
import { button, loadingNotice, reporting, small, statusLine } from "./parts.js";
import { sizeProblem } from "./project.js";

/** @type {(heading: string, sample: import("./project.js").Sample) => HTMLElement} */
const sampleItem = (heading, { text, isCopied }) =>
  element(
    "li",
    {},
    element("span", { className: "small" }, [heading, isCopied && "copied from your text"].filter(Boolean).join(", ")),
    element("p", { dir: directionOf(text) }, text),
  );

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountTrain(view, { project, trainer, show }) {
  const status = statusLine("train-status");
  const progress = element("progress", {
    id: "train-progress",
    className: "grow",
    ariaLabel: "Training",
    hidden: true,
  });
  const curve = newCurve();
  const samples = element("ol", { id: "samples" });
  const samplesTitle = element("h3");
  const samplesCard = element("div", {
    className: "card stack scrolls",
    tabIndex: 0,
    role: "group",
    ariaLabel: "Samples",
  });
  samplesCard.append(samplesTitle, samples);
  /** @type {AbortController | undefined} */
  let running;
  const startButton = button("train", "Train", train, "primary");
  const stopButton = button("train-stop", "Stop", () => running?.abort());
  const next = button("to-try", "Next: try it", () => show("try"), "primary");

  function drawButtons() {
    [startButton.disabled, stopButton.disabled, progress.hidden] = [Boolean(running), !running, !running];
    startButton.textContent = project.model ? "Train again" : "Train";
    startButton.classList.toggle("primary", !isUpToDate());
    next.hidden = Boolean(running) || !project.model;
  }

  const isUpToDate = () => JSON.stringify(project.model?.source) === JSON.stringify(project.source);

  function drawModel() {
    if (running) return;
    const { model } = project;
    drawButtons();
    drawCurve(curve, model ?? { steps: 100, losses: [] });
    samplesTitle.textContent = model ? "From the model that was kept" : "Samples will show here";
    samples.replaceChildren(...(model?.samples ?? []).map((sample) => sampleItem("", sample)));
    samplesCard.scrollTop = 0;
    if (model)
      tell(status, isUpToDate() ? model.summary : "Your text has changed since this model learnt it. Train again.");
    else
      tell(
        status,
        "The model reads your text many times. At each step it guesses, and is nudged towards the right answers.",
      );
  }

  /** @param {AbortSignal} signal */
  async function run(signal) {
    const { source } = project;
    const problem = project.hasText ? sizeProblem(source, trainer.site) : "There is no text yet. Add some under Text.";
    if (problem) throw new Problem(problem);
    /** @type {Pick<import("./project.js").Trained, "steps" | "losses">} */
    const history = { steps: 0, losses: [] };
    /** @param {{ step: number, steps: number, loss?: number, sample?: any }} news */
    const report = ({ step, steps, loss, sample }) => {
      if (!history.steps) {
        tell(status, "Training. Stop keeps what it has learnt so far.");
        samplesTitle.textContent = "As it learns";
        samples.replaceChildren();
      }
      history.steps = steps;
      progress.value = step / steps;
      if (loss !== undefined) history.losses.push(loss);
      if (sample) keepingEndInView(samplesCard, () => samples.append(sampleItem(`step ${step}`, sample)));
      drawCurve(curve, history);
    };
    tell(status, "Reading your text…");
    progress.removeAttribute("value");
    const trained = await trainer.ask("train", { source }, { report, signal });
    project.model = { ...history, ...trained, source };
  }

  async function train() {
    const controller = new AbortController();
    running = controller;
    drawButtons();
    stopButton.focus();
    await reporting(status, () =>
      run(controller.signal).finally(() => {
        const hadFocus = document.activeElement === stopButton;
        running = undefined;
        drawModel();
        if (hadFocus) (next.hidden ? startButton : next).focus();
      }),
    );
  }

  // Leaving would lose the run.
  addEventListener("beforeunload", (event) => running && event.preventDefault());
  project.addEventListener("model", drawModel);
  view.addEventListener("shown", drawModel);
  drawModel();

  view.append(
    element("div", { className: "row" }, startButton, stopButton, progress, loadingNotice(trainer), next),
    status,
    element(
      "div",
      { className: "split fill" },
      element(
        "div",
        { className: "card stack" },
        element("h3", {}, "How surprised it is"),
        curve,
        small("This is the loss, in bits for each guess. Lower means better guesses."),
      ),
      samplesCard,
    ),
  );
}
