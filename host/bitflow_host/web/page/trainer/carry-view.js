// Carry it away: the model on a board, a weights.bin for the command line, and the project for next time.

import { canFlash, downloadHex, ERASES, putOnBoard } from "../board/flash.js";
import { download, element, tell } from "../dom.js";
import { isEmulated } from "../site.js";
import { t, withCode } from "../words.js";
import { button, labelled, loadingNotice, reporting, small, statusLine } from "./parts.js";
import { fromBase64 } from "./project.js";
import { saveProject } from "./project-file.js";

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountCarry(view, workshop) {
  const { project, trainer, currentProgram, connection } = workshop;
  const status = statusLine("carry-status");
  const name = element("input", { id: "model-name", maxLength: 32, autocomplete: "off", spellcheck: false });
  const withProgram = element("input", { id: "with-program", type: "checkbox" });
  const mayBeLost = element(
    "p",
    { id: "may-be-lost", className: "note", hidden: true },
    t("This browser may delete your work when it is short of room, or after a week away. Save the project."),
  );
  const outOfDate = element(
    "p",
    { id: "out-of-date", className: "note", hidden: true },
    t("Your text has changed since this model learnt it. Train again."),
  );

  const given = () => ({ model: { weights: project.model?.weights }, name: project.fileStem });
  const hexFile = () => {
    const all = { ...given(), ...(withProgram.checked ? { program: currentProgram() } : {}) };
    return { hex: () => trainer.ask("hex", all), name: all.name, hasProgram: withProgram.checked };
  };
  async function saveWeights() {
    download("weights.bin", fromBase64(await trainer.ask("weights", given())));
    tell(status, t("Downloaded {file}.", { file: "weights.bin" }));
  }
  /** @param {() => Promise<unknown>} work */
  const carry = (work) => async () => {
    for (const each of needModel) each.disabled = true;
    await reporting(status, work).finally(enable);
  };
  const flash = button(
    "flash-hex",
    isEmulated ? t("Put it on the emulated board") : t("Put it on the micro:bit"),
    carry(() => putOnBoard(connection, hexFile(), status)),
    "primary",
  );
  const saveHex = carry(() => downloadHex(hexFile(), status));
  const needModel = [
    Object.assign(flash, { hidden: !canFlash }),
    button("download-hex", t("Download the hex"), saveHex, canFlash ? "" : "primary"),
    button("download-weights", t("Download weights.bin"), carry(saveWeights)),
  ];

  function enable() {
    for (const each of needModel) each.disabled = !project.model;
  }

  async function draw() {
    enable();
    outOfDate.hidden = !project.model || project.isUpToDate;
    name.value = project.name;
    withProgram.checked = project.withProgram;
    tell(status, project.model ? "" : t("There is no model yet. Train one, or open a project."));
    mayBeLost.hidden = await (navigator.storage?.persisted?.() ?? false);
  }
  name.oninput = () => {
    project.name = name.value;
  };
  withProgram.onchange = () => {
    project.withProgram = withProgram.checked;
  };
  view.addEventListener("shown", draw);
  project.addEventListener("model", draw);

  const forCommands = t('Every command takes it, as in `bitflow generate "Hello" --model weights.bin`.');
  /** @type {(title: string, ...parts: HTMLElement[]) => HTMLElement} */
  const card = (title, ...parts) => element("div", { className: "card stack" }, element("h3", {}, title), ...parts);
  view.append(
    element("div", { className: "row" }, labelled(t("Its name"), name), loadingNotice(trainer), status),
    outOfDate,
    card(
      t("For a micro:bit V2"),
      element(
        "label",
        { className: "tick" },
        withProgram,
        t("Put in my program, from Code. It starts when the board does."),
      ),
      element("div", { className: "row" }, needModel[0], needModel[1]),
      small(ERASES),
    ),
    element(
      "div",
      { className: "split" },
      card(
        t("For next lesson"),
        button("save-project", t("Save the project"), () => saveProject(workshop)),
        small(t("Your text, model and program in one file.")),
        mayBeLost,
      ),
      card(t("For the command line"), needModel[2], element("p", { className: "small" }, ...withCode(forCommands))),
    ),
    element(
      "p",
      { className: "note" },
      t("A model can repeat the text that it learnt. Share it only with people who may read that text."),
    ),
  );
}
