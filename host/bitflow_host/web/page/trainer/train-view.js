// Step 3: what it is about to learn, one button, a curve and samples.

import { directionOf, element, keepingEndInView, tell } from "../dom.js";
import { shortened } from "../names.js";
import { plural, t } from "../words.js";
import { drawCurve, newCurve } from "./curve.js";
import { planFor } from "./makes.js";
import { button, copiedMark, loadingNotice, small, statusLine, trainingBar } from "./parts.js";
import { wasStopped } from "./project.js";
import { worded } from "./remarks.js";
import { documentsOf, hasText, picks } from "./source.js";

const [PREVIEWED, PREVIEW_LETTERS] = [6, 300];

/** @param {import("./project.js").Sample & { step?: number }} sample */
const sampleItem = ({ prompt, text, isCopied, step }) =>
  element(
    "li",
    {},
    step === undefined ? "" : element("span", { className: "small" }, t("Step {step}", { step })),
    element("p", { dir: directionOf(text) }, prompt ? `${prompt} → ` : "", text, isCopied ? copiedMark() : ""),
  );

/**
 * Some of the documents, from all through the text.
 * @param {import("./source.js").Source} source
 */
function preview(source) {
  const documents = documentsOf(source);
  const apart = Math.ceil(documents.length / PREVIEWED);
  return documents
    .filter((_, at) => at % apart === 0)
    .map((turns) => sampleItem({ text: shortened(turns.join(" → "), PREVIEW_LETTERS), isCopied: false }));
}

/** @param {import("./project.js").Trained} model */
function summaryOf(model) {
  const { steps, losses, summary } = model;
  if (summary) return summary;
  return wasStopped(model)
    ? t("Stopped at step {step} of {steps}, and kept.", { step: losses.length, steps })
    : plural("Trained for {count} step.", "Trained for {count} steps.", { count: steps });
}

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountTrain(view, { project, trainer, training, show, connection }) {
  const [plan, status] = [element("p", { id: "train-plan" }), statusLine("train-status")];
  const curve = newCurve();
  const [title, samples] = [element("h3", { id: "samples-title" }), element("ol", { id: "samples" })];
  const card = element("div", { className: "card stack scrolls", tabIndex: 0, role: "group" }, title, samples);
  card.setAttribute("aria-labelledby", title.id);
  const curveCard = element(
    "div",
    { className: "card stack" },
    element("h3", {}, t("How surprised it is")),
    curve,
    small(t("The line goes down as its guesses get better. The numbers are bits for each guess.")),
  );
  const start = button("train", "", () => training.start(), "primary");
  const stop = button("train-stop", t("Stop"), () => training.stop());
  const swap = button("other-model", "", () => project.swapModels(), "quiet");
  const next = button("to-try", t("Next: try it"), () => show("try"), "primary");
  /** @type {import("./training.js").Run | undefined} */
  let drawn;
  let glimpses = 0;
  let hasJustRun = false;

  /** @type {(heading: string, items: HTMLElement[]) => void} */
  function list(heading, items) {
    title.textContent = heading;
    samples.replaceChildren(...items);
    card.scrollTop = 0;
  }

  function drawButtons() {
    const { model, otherModel } = project.work;
    const [isRunning, focused] = [Boolean(training.run), document.activeElement];
    [start.disabled, stop.disabled] = [isRunning, !isRunning];
    [next.hidden, swap.hidden] = [isRunning || !model, isRunning || !otherModel];
    start.textContent = model ? t("Train again") : t("Train");
    start.classList.toggle("primary", !project.isUpToDate || Boolean(model && wasStopped(model)));
    if (otherModel)
      swap.textContent = wasStopped(otherModel) ? t("Use the model that was stopped") : t("Use my other model");
    // A disabled button would drop the focus.
    if (focused === start && isRunning) stop.focus();
    if (focused === stop && !isRunning) (next.hidden ? start : next).focus();
  }

  function drawRest() {
    const { model, otherModel, source } = project.work;
    const isNew = !model || (source.kind && hasText(source) && (training.run || !project.isUpToDate));
    plan.textContent = source.kind && isNew ? planFor(source) : "";
    curveCard.hidden = picks(source.kind); // it starts from a dictionary, so it has little surprise to lose
    drawCurve(curve, training.run ?? model ?? { steps: 100, losses: [] });
    if (model && !isNew) {
      const said = model.remarks?.length || model.samples.length ? model.remarks : [{ code: "cannot_know", facts: {} }];
      const remarks = (said ?? []).map((remark) => element("li", {}, worded(remark)));
      list(!model.samples.length ? t("How it did") : t("What it writes"), [
        ...remarks,
        ...model.samples.map(sampleItem),
      ]);
    } else list(t("Some of what it will learn from"), source.kind ? preview(source) : []);

    if (training.run) tell(status, t("Getting ready…"));
    else if (training.problem) tell(status, training.problem, true);
    else if (!model && !hasText(source)) tell(status, t("First choose what to make, and give it some text."));
    else if (!model)
      tell(status, t("It reads your text many times. Each time it guesses, and is nudged towards what is right."));
    else if (hasJustRun && otherModel && wasStopped(otherModel) && !wasStopped(model)) {
      tell(status, t("Stopped. You still have the model that finished."));
    } else
      tell(
        status,
        project.isUpToDate ? summaryOf(model) : t("Your text has changed since this model learnt it. Train again."),
      );
    if (hasJustRun && connection.link && project.isUpToDate)
      status.append(" ", t("The board keeps its old model until you put this one on it, in Carry it away."));
  }

  /** @param {import("./training.js").Run} run */
  function drawProgress(run) {
    drawCurve(curve, run);
    if (run.losses.length < 2) tell(status, t("Training. Stop keeps what it has learnt so far."));
    if (run.glimpses.length && !glimpses) list(t("As it learns"), []);
    keepingEndInView(card, () => samples.append(...run.glimpses.slice(glimpses).map(sampleItem)));
    glimpses = run.glimpses.length;
  }

  function draw() {
    const { run } = training;
    if (run && run === drawn) return run.steps && drawProgress(run);
    hasJustRun = Boolean(drawn);
    [drawn, glimpses] = [run, 0];
    drawButtons();
    drawRest();
  }
  training.addEventListener("change", draw);
  project.addEventListener("model", draw);
  view.addEventListener("shown", draw);
  draw();

  view.append(
    plan,
    element("div", { className: "row" }, start, stop, swap, trainingBar(training), loadingNotice(trainer), next),
    status,
    element("div", { className: "split fill" }, curveCard, card),
  );
}
