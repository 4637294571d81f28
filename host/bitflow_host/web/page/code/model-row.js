// Which model the board has, and the ones that the program in the box may want: its example's, or the pupil's own.

import { fetchHex, putOnBoard } from "../board/flash.js";
import { byId, tell } from "../dom.js";
import { site } from "../site.js";
import { forTrainer, picks, rowsOf } from "../trainer/source.js";
import { t } from "../words.js";
import { EXAMPLES, exampleIn } from "./examples.js";

/**
 * @typedef {import("./examples.js").Example} Example
 * @typedef {import("../board/protocol.js").Info} Info
 */

const status = byId("program-status");

/** @param {NonNullable<Example["learns"]>} learns */
const sourceOf = ({ kind, documents, otherwise }) => ({
  kind,
  otherwise,
  rows: rowsOf(kind, documents),
  isExample: true,
});

/** @param {Example} example */
const shippedFor = (example) => site.models.find(({ name, isShipped }) => isShipped && name === example.model);

export class ModelRow {
  #connection;
  #program;
  /** @type {import("../trainer/main.js").Workshop | undefined} */
  #workshop;
  /** @type {{info: Info, link: unknown} | undefined} */
  #heard;

  /**
   * @param {import("../board/connection.js").Connection} connection
   * @param {import("./box.js").ProgramBox} box
   */
  constructor(connection, box) {
    this.#connection = connection;
    this.#program = () => box.program;
    byId("use-asking-program").onclick = () => box.replace(EXAMPLES.find(({ id }) => id === "ask") ?? box.program);
    byId("use-example-model").onclick = () => this.#useExamples();
    byId("use-own-model").onclick = () => this.#useOwn();
    byId("open-example-text").onclick = () => this.#openText();
    byId("code-view").addEventListener("shown", () => this.draw());
  }

  /** @param {import("../trainer/main.js").Workshop | undefined} workshop */
  set workshop(workshop) {
    this.#workshop = workshop;
    workshop?.project.addEventListener("model", () => this.draw());
  }

  /** What the board that is connected last said of its model. */
  get info() {
    return this.#heard?.link === this.#connection.link ? this.#heard?.info : undefined;
  }

  set info(info) {
    this.#heard = info && { info, link: this.#connection.link };
    this.draw();
  }

  /** Whether the program is an example that would fail, or print nothing of use, with the board's model. */
  get isWrongForExample() {
    const [example, { info }] = [exampleIn(this.#program()), this];
    if (!example || !info) return false;
    const { learns } = example;
    if (!learns) return (info.kind === "text") !== (example.model !== "chat"); // any model that replies will do for chat
    const kind = picks(learns.kind) ? "labels" : learns.kind === "conversations" ? "chat" : "text";
    return info.kind !== kind || site.models.some(({ checksum, isShipped }) => isShipped && checksum === info.checksum);
  }

  draw() {
    const [program, { info }] = [this.#program(), this];
    const example = exampleIn(program);
    byId("board-model").textContent = info
      ? t("The board has the model {model}.", { model: info.model })
      : t("Connect, to see which model the board has.");
    const canHave = example && (example.learns ? this.#workshop : shippedFor(example));
    // The program that the box starts with gives way to the board's model, and not the other way round.
    const [isFirst, isWrong] = [example?.id === "first" && !program.name, this.isWrongForExample];
    const isOffered = isFirst || (info && example?.id === "ask") ? isWrong : info?.model !== example?.model;
    byId("example-offer").hidden = !isOffered || !(canHave || isFirst);
    byId("use-example-model").hidden = isFirst;
    byId("use-asking-program").hidden = example?.id !== "first" || !isWrong;
    byId("open-example-text").hidden = !example?.learns || !this.#workshop;
    byId("use-own-model").hidden = !this.#workshop?.project.model;
    byId("example-needs").textContent = example?.learns
      ? t("This example needs a model that has learnt its text.")
      : t("This example was written for the model {model}.", { model: example?.model ?? "" });
  }

  #useExamples() {
    const example = exampleIn(this.#program());
    if (!example) return;
    const shipped = shippedFor(example);
    const hex = () => (example.learns || !shipped ? this.#train(example) : fetchHex(shipped.file));
    putOnBoard(this.#connection, { hex, name: example.model }, status);
  }

  /**
   * It leaves the pupil's own text and model alone.
   * @param {Example} example
   */
  async #train({ model, learns }) {
    const { trainer } = /** @type {import("../trainer/main.js").Workshop} */ (this.#workshop);
    const source = forTrainer(sourceOf(/** @type {NonNullable<typeof learns>} */ (learns)));
    const bar = document.createElement("progress");
    bar.ariaLabel = t("Training");
    tell(status, t("Training the example's model…"));
    status.append(" ", bar);
    /** @param {{step: number, steps: number}} news */
    const report = ({ step, steps }) => {
      bar.value = step / steps;
    };
    const { weights } = await trainer.ask("train", { source }, { report });
    return trainer.ask("hex", { model: { weights }, name: model });
  }

  #useOwn() {
    if (!this.#workshop) return;
    const { project, trainer } = this.#workshop;
    const given = { model: { weights: project.model?.weights }, name: project.fileStem };
    const hex = () => {
      tell(status, t("Getting the model ready…"));
      return trainer.ask("hex", given);
    };
    putOnBoard(this.#connection, { hex, name: given.name }, status);
  }

  #openText() {
    const example = exampleIn(this.#program());
    if (!example?.learns || !this.#workshop) return;
    const message = t("A large language model wrote this example. Change it as you like.");
    this.#workshop.intake.replace({ name: example.model, source: sourceOf(example.learns) }, message);
    this.#workshop.show("text");
  }
}
