// The one training run that the views share.

import { Problem } from "../problems.js";
import { t } from "../words.js";
import { obstacleIn } from "./makes.js";
import { forTrainer } from "./source.js";

/**
 * @typedef {object} Run
 * @property {number} steps as planned, or 0 until that is known
 * @property {number[]} losses
 * @property {(import("./project.js").Sample & { step: number })[]} glimpses
 */

/** Sends "change" when a run starts, moves on or ends. */
export class Training extends EventTarget {
  /** @type {Run | undefined} */
  run;
  /** Why the last run gave no model. */
  problem = "";
  #project;
  #trainer;
  #readOldText;
  #stopper = new AbortController();
  /** @type {Promise<unknown>} */
  #ended = Promise.resolve();

  /**
   * @param {import("./project.js").Project} project
   * @param {import("./trainer-link.js").TrainerLink} trainer
   * @param {() => Promise<void>} readOldText
   */
  constructor(project, trainer, readOldText) {
    super();
    this.#project = project;
    this.#trainer = trainer;
    this.#readOldText = readOldText;
    project.addEventListener("work", () => {
      this.stop();
      this.#end(); // the run takes a moment to stop, and its model goes to the work that it began on
    });
    project.addEventListener("source", () => {
      this.problem = "";
    });
    addEventListener("beforeunload", (event) => this.run && event.preventDefault()); // leaving would lose the run
  }

  /** Learns the text as it is now. A run that is going on is stopped first. */
  start() {
    this.stop();
    const stopper = new AbortController();
    this.#stopper = stopper;
    this.#ended = this.#ended.then(() => this.#train(stopper.signal)).catch(reportError);
    return this.#ended;
  }

  stop() {
    this.#stopper.abort();
  }

  /** @param {AbortSignal} signal */
  async #train(signal) {
    if (signal.aborted) return;
    /** @type {Run} */
    const run = { steps: 0, losses: [], glimpses: [] };
    /** @param {{ step: number, steps: number, loss?: number, sample?: import("./project.js").Sample }} news */
    const report = ({ step, steps, loss, sample }) => {
      run.steps = steps;
      if (loss !== undefined) run.losses.push(loss);
      if (sample) run.glimpses.push({ ...sample, step });
      if (this.run) this.dispatchEvent(new Event("change"));
    };
    const { id } = this.#project.work;
    [this.run, this.problem] = [run, ""];
    this.dispatchEvent(new Event("change"));
    try {
      await this.#readOldText();
      if (id !== this.#project.work.id) return;
      const { source } = this.#project;
      if (!source.kind) throw new Problem(t("First choose what to make, and give it some text."));
      const obstacle = obstacleIn(source, this.#trainer.site.largestText);
      if (obstacle) throw new Problem(`${obstacle} ${t("Go back to Text.")}`);
      const trained = await this.#trainer.ask("train", { source: forTrainer(source) }, { report, signal });
      this.#project.addModel(id, {
        ...trained,
        steps: signal.aborted ? run.steps : run.losses.length,
        losses: run.losses,
        source,
      });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (id === this.#project.work.id) this.problem = error.message;
    } finally {
      this.#end();
    }
  }

  #end() {
    this.run = undefined;
    this.dispatchEvent(new Event("change"));
  }
}
