// What is in the program box: its draft on the desk, the examples, Save and Open. Nothing replaces it unkept.

import { fromText } from "../board/bytes.js";
import { byId, element, inputById } from "../dom.js";
import { Problem } from "../problems.js";
import { t } from "../words.js";
import { EXAMPLES, FIRST_PROGRAM } from "./examples.js";
import { Shelf, saveProgram } from "./shelf.js";

/** @typedef {import("../site.js").Program} Program */

const LARGEST_FILE = 100_000; // five times what a board can hold
const nameField = inputById("program-name");

export class ProgramBox {
  #desk;
  #on;
  /** @type {Map<string, string>} The name that each replaced text had, for when Undo or Redo brings it back. */
  #names = new Map();

  /**
   * @param {import("../desk.js").Desk} desk
   * @param {import("./editor.js").MakeEditor} makeEditor
   * @param {{change: () => void, run: () => void, problem: (message: string) => void}} on
   */
  constructor(desk, makeEditor, on) {
    this.#desk = desk;
    this.#on = on;
    /** @type {Program} */
    const draft = desk.get("draft") ?? { name: "", text: FIRST_PROGRAM };
    nameField.value = draft.name;
    nameField.oninput = () => {
      this.#remember();
      on.change();
    };
    /** @param {boolean} isUndoOrRedo */
    const change = (isUndoOrRedo) => {
      if (isUndoOrRedo) nameField.value = this.#names.get(this.editor.text()) ?? nameField.value;
      this.#remember();
      on.change();
    };
    this.editor = makeEditor(byId("editor"), draft.text, { change, run: on.run });
    this.shelf = new Shelf(desk, (program) => this.replace(program));

    const menu = /** @type {HTMLSelectElement} */ (byId("examples"));
    menu.append(...EXAMPLES.map(({ name }) => element("option", {}, name)));
    menu.onchange = () => menu.selectedIndex && this.#load(EXAMPLES[menu.selectedIndex - 1]);
    for (const event of ["blur", "pointerdown"]) {
      menu.addEventListener(event, ({ target }) => {
        if (target === menu) menu.selectedIndex = 0; // only now, so that the arrow keys can go down the list
      });
    }
    byId("save").onclick = () => saveProgram(nameField.value, fromText(this.editor.text()));
    const picker = inputById("program-file");
    byId("open").onclick = () => picker.click();
    picker.onchange = async () => {
      const [file] = picker.files ?? [];
      picker.value = "";
      if (file) await this.#open(file);
    };
  }

  /** @returns {Program} */
  get program() {
    return { name: nameField.value, text: this.editor.text() };
  }

  /** @param {Program} program */
  replace(program) {
    this.#load(program);
    this.editor.focus();
  }

  /** @param {Program} program */
  #load(program) {
    const { name, text } = this.program;
    const bytes = fromText(text);
    const isSafe = EXAMPLES.some((it) => it.text === text) || this.shelf.has(bytes);
    if (text.trim() && !isSafe) this.shelf.keep(name, bytes);
    this.#names.set(text, name).set(program.text, program.name);
    nameField.value = program.name;
    this.editor.setText(program.text);
  }

  #remember() {
    this.#desk.set("draft", this.program);
  }

  /** @param {File} file */
  async #open(file) {
    try {
      this.replace({ name: file.name.replace(/\.(py|txt)$/i, ""), text: await readProgram(file) });
    } catch (error) {
      this.#on.problem(
        error instanceof Problem ? error.message : t("{file} cannot be read. Choose it again.", { file: file.name }),
      );
    }
  }
}

/** @param {File} file */
async function readProgram(file) {
  if (file.size > LARGEST_FILE || /\.hex$/i.test(file.name)) {
    throw new Problem(t("{file} is not a program that fits a micro:bit. Choose a .py file.", { file: file.name }));
  }
  const text = await file.text();
  if (/[\0\ufffd]/.test(text))
    throw new Problem(t("{file} is not UTF-8 text. Save it again as a .py file in UTF-8.", { file: file.name }));
  return text;
}
