// Step 4: a hex for the board, a weights.bin for the command line, and the project for next time.

import { download, element, tell } from "../dom.js";
import { button, labelled, loadingNotice, reporting, small, statusLine } from "./parts.js";
import { fromBase64 } from "./project.js";
import { saveProject } from "./project-file.js";

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountCarry(view, workshop) {
  const { project, trainer, currentProgram, useHex } = workshop;
  const status = statusLine("carry-status");
  const name = element("input", {
    id: "model-name",
    type: "text",
    maxLength: 32,
    autocomplete: "off",
    spellcheck: false,
  });
  const withProgram = element("input", { id: "with-program", type: "checkbox" });

  /**
   * @param {string} request
   * @param {(file: string) => Promise<string> | string} use gives what to say afterwards
   */
  const carry = (request, use) => () =>
    reporting(status, async () => {
      const model = { weights: project.model?.weights };
      const program = request === "hex" && withProgram.checked ? { program: currentProgram() } : {};
      tell(status, "Making the file…");
      for (const each of needModel) each.disabled = true;
      const file = await trainer.ask(request, { model, name: project.fileStem, ...program }).finally(enable);
      tell(status, await use(file));
    });

  const saveHex = carry("hex", (hex) => {
    download(`${project.fileStem}.hex`, hex);
    return `Downloaded ${project.fileStem}.hex. Drag it onto the MICROBIT drive.`;
  });
  const saveWeights = carry("weights", (base64) => {
    download("weights.bin", fromBase64(base64));
    return "Downloaded weights.bin.";
  });
  const emulate = carry("hex", async (hex) => {
    await useHex?.(hex);
    return "It is on the emulated board.";
  });
  const needModel = [
    button("download-hex", "Download the hex", saveHex, "primary"),
    Object.assign(button("emulate-hex", "Put it on the emulated board", emulate), { hidden: !useHex }),
    button("download-weights", "Download weights.bin", saveWeights),
  ];

  function enable() {
    for (const each of needModel) each.disabled = !project.model;
  }

  function draw() {
    enable();
    name.value = project.name;
    tell(status, project.model ? "" : "There is no model yet. Train one, or open a project under Text.");
  }
  name.oninput = () => {
    project.name = name.value;
  };
  view.addEventListener("shown", draw);
  project.addEventListener("model", draw);

  const forCommands = small("");
  tell(forCommands, 'Every command takes it, as in `bitflow generate "Hello" --model weights.bin`.');
  /** @type {(title: string, ...parts: HTMLElement[]) => HTMLElement} */
  const card = (title, ...parts) => element("div", { className: "card stack" }, element("h3", {}, title), ...parts);
  view.append(
    element("div", { className: "row" }, labelled("Its name", name), loadingNotice(trainer), status),
    card(
      "For a micro:bit V2",
      element(
        "label",
        { className: "tick" },
        withProgram,
        "Put in my program, from Code. It starts when the board does.",
      ),
      element("div", { className: "row" }, needModel[0], needModel[1]),
      small(
        "Drag the hex onto the MICROBIT drive. That erases the board's program, and turns off flashing over " +
          "Bluetooth until you flash an ordinary hex over USB.",
      ),
    ),
    element(
      "div",
      { className: "split" },
      card(
        "For next lesson",
        button("save-project", "Save the project", () => saveProject(workshop)),
        small("Your text, model and program in one file. Open it under Text."),
      ),
      card("For the command line", needModel[2], forCommands),
    ),
    element(
      "p",
      { className: "note" },
      "A model can repeat the text that it learnt. Share it only with people who may read that text.",
    ),
  );
}
