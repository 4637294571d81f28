// Making a model in the page: Text, Train, Try and Carry it away. The work is done by Python, in worker.js.

import { addStyles, element, tell } from "../dom.js";
import { mountCarry } from "./carry-view.js";
import { keepPageForOffline } from "./keep-offline.js";
import { Project } from "./project.js";
import { mountText } from "./text-view.js";
import { mountTrain } from "./train-view.js";
import { TrainerLink } from "./trainer-link.js";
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
 * @property {(hex: string) => Promise<unknown>} [useHex] only with an emulated board
 *
 * @typedef {Shell & { project: Project, trainer: TrainerLink }} Workshop
 */

/** @param {Shell} shell */
export function mount(shell) {
  const { site, views } = shell;
  addStyles(new URL("./trainer.css", import.meta.url));
  if (!site.hasLibraries) {
    for (const view of Object.values(views))
      tell(view.appendChild(element("p", { className: "note" })), site.noLibraries);
    return;
  }
  const workshop = { ...shell, project: new Project(shell.desk), trainer: new TrainerLink(site.trainer) };
  mountText(views.text, workshop);
  mountTrain(views.train, workshop);
  mountTry(views.try, workshop);
  mountCarry(views.carry, workshop);
  // With a bridge, the page's host is this computer.
  if (!site.bridge) keepPageForOffline(workshop.trainer);
}
