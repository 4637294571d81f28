// Step 4: the pupil's own program.

import { fromText } from "./bytes.js";
import { tell } from "./connection.js";
import { byId, element, keepingEndInView } from "./dom.js";
import { awaitServer } from "./model.js";
import { Problem } from "./problems.js";
import { Mistake, follow, install } from "./programs.js";
import * as repl from "./repl.js";
import { keepProgram, rememberDraft, showKeptPrograms } from "./shelf.js";

const MOST_SHOWN = 20_000; // characters of output: a loop can print for ever
const TRACEBACK = /Traceback \(most recent call last\):\n(?: {2}.*\n)*(\S.*)\n$/;
const KEEP_THE_LOG = "copy MY_DATA.HTM from the MICROBIT drive";

const editor = byId("program");

export class ProgramPanel {
  #defaultProgram;
  #findLogging;
  #lastRun = ""; // an earlier state of the box, which needs no copy on the shelf

  constructor(connection, { defaultProgram, findLogging }, onServing) {
    this.#defaultProgram = fromText(defaultProgram);
    this.#findLogging = findLogging;
    rememberDraft(editor);
    showKeptPrograms();
    byId("run").onclick = () => connection.perform("program", (link) => this.#run(link));
    editor.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("run").click();
    };
    byId("restore").onclick = () => connection.perform("program", (link) => this.#restore(link, onServing));
    byId("answer-form").onsubmit = (event) => {
      event.preventDefault();
      const line = fromText(byId("answer").value).replace(/[\x00-\x1f]/g, " ");
      connection.link?.write(line.slice(0, repl.LONGEST_COMMAND) + "\r");
      byId("answer").value = "";
    };
  }

  async #run(link) {
    const program = fromText(editor.value);
    if (!program.trim()) throw new Mistake("The box is empty. Type a program first.");
    tell("program", "Sending your program…");
    byId("output").replaceChildren();
    try {
      await this.#install(link, program, { expendable: [this.#defaultProgram, this.#lastRun], keep: keepProgram });
    } catch (error) {
      if (error.line) selectLine(error.line);
      throw error;
    }
    this.#lastRun = program;
    tell("board", "Connected. Your own program is on the board.");
    tell("program", "Running…");

    let output = "";
    byId("answer-form").hidden = !/\binput\s*\(|\buart\b/.test(program);
    try {
      await follow(link, (text) => showOutput((output = (output + text).slice(-MOST_SHOWN))));
    } finally {
      byId("answer-form").hidden = true;
    }
    if (!TRACEBACK.test(output)) tell("program", "Finished. It runs again each time the board is switched on.");
  }

  async #restore(link, onServing) {
    tell("program", "Putting the default program back…");
    let note = "";
    const keep = (bytes) => {
      keepProgram(bytes);
      note = " The program that was on the board is kept below.";
    };
    await this.#install(link, this.#defaultProgram, { expendable: [], keep, needsServer: true });
    onServing(link, await awaitServer(link));
    tell("program", `The default program is back.${note}`);
  }

  /** Writing main.py clears the data log, which the page has no way to save. */
  #install(link, program, options) {
    let isAllowed = false;
    const beforeWriting = async () => {
      isAllowed ||=
        (await repl.run(link, this.#findLogging)) === "False" ||
        confirm(`Changing the program clears the board's data log. Go ahead? Or cancel, and ${KEEP_THE_LOG}.`);
      if (!isAllowed) throw new Problem(`Nothing was changed. To keep the data log, ${KEEP_THE_LOG}. Then try again.`);
    };
    return install(link, program, { ...options, beforeWriting });
  }
}

function showOutput(output) {
  const box = byId("output");
  const error = TRACEBACK.exec(output);
  const parts = error ? [output.slice(0, error.index), element("span", { className: "error" }, error[0])] : [output];
  keepingEndInView(box, () => box.replaceChildren(...parts));
  if (!error) return;
  const line = [...error[0].matchAll(/"main\.py", line (\d+)/g)].at(-1)?.[1];
  tell("program", `${line ? `Line ${line}` : "The program"} went wrong: ${error[1]}`, true);
}

function selectLine(number) {
  const lines = editor.value.split("\n");
  const end = lines.slice(0, number).join("\n").length;
  editor.focus();
  editor.setSelectionRange(end - lines[number - 1].length, end);
}
