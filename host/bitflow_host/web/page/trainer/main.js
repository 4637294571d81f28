// Making a model in the page: Choose, Text, Train, Try and Carry it away. The work is done by Python, in worker.js.

import { element, tell } from "../dom.js";
import { mountCarry } from "./carry-view.js";
import { mountChoose } from "./choose-view.js";
import { Intake } from "./intake.js";
import { Project } from "./project.js";
import { mountText } from "./text-view.js";
import { mountTrain } from "./train-view.js";
import { NO_LIBRARIES, TrainerLink } from "./trainer-link.js";
import { Training } from "./training.js";
import { mountTry } from "./try-view.js";

/**
 * @typedef {import("../site.js").Program} Program
 *
 * @typedef {object} Shell what the rest of the page lends
 * @property {import("../site.js").Site} site
 * @property {import("../desk.js").Desk} desk
 * @property {Record<string, HTMLElement>} views
 * @property {(view: string) => void} show
 * @property {() => Program} currentProgram
 * @property {(program: Program) => void} setProgram
 * @property {import("../board/connection.js").Connection} connection
 *
 * @typedef {Shell & { project: Project, trainer: TrainerLink, intake: Intake, training: Training }} Workshop
 */

/**
 * Gives nothing if this copy of the page has no trainer.
 * @param {Shell} shell
 */
export function mount(shell) {
  const { site, views } = shell;
  if (!site.hasLibraries) {
    for (const view of Object.values(views)) tell(view.appendChild(element("p", { className: "note" })), NO_LIBRARIES);
    return;
  }
  const [project, trainer] = [new Project(shell.desk), new TrainerLink(site.trainer)];
  const intake = new Intake(project, trainer, shell.setProgram);
  const training = new Training(project, trainer, () => intake.readOldText());
  const workshop = { ...shell, project, trainer, intake, training };
  mountChoose(views.choose, workshop);
  mountText(views.text, workshop);
  mountTrain(views.train, workshop);
  mountTry(views.try, workshop);
  mountCarry(views.carry, workshop);
  // It takes seconds to start, which a pupil can spend typing. If it fails, the first request says why.
  const startEarly = async () => (await trainer.isDownloaded()) && trainer.start().catch(() => {});
  for (const view of [views.text, views.train, views.try]) view.addEventListener("shown", startEarly);
  return workshop;
}
