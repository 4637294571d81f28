// Code: running the pupil's own program on the board.

import { fromText } from "../board/bytes.js";
import { awaitServer, NO_SERVER, wake } from "../board/client.js";
import { install, Rejected } from "../board/programs.js";
import { startMain } from "../board/repl.js";
import { follow, startProgram } from "../board/running.js";
import { byId, confirmed, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { isEmulated, site } from "../site.js";
import { t } from "../words.js";
import { ProgramBox } from "./box.js";
import { showFace } from "./face.js";
import { explainFailure, explainSyntax, findLookAlikes } from "./mistakes.js";
import { ModelRow } from "./model-row.js";
import { addOutput, clearOutput, drawOutput, offerLine, withdrawLine } from "./output.js";

/** @typedef {import("../board/link.js").Link} Link */

const LONGEST_LINE = 120; // the board drops what does not fit in its 128-byte buffer
const KEEP_THE_LOG = isEmulated ? "" : t("To keep it, copy MY_DATA.HTM from the MICROBIT drive first.");
const SERVER_STARTED = /READY\nfree=\d+\n/;

const status = byId("program-status");
const fixButton = byId("fix");

export class CodePanel {
  #connection;
  #onBoard = ""; // the program that this page last put there
  #warnedOf = ""; // the example that was last held back, for want of its model

  /**
   * @param {import("../board/connection.js").Connection} connection
   * @param {import("../desk.js").Desk} desk
   * @param {import("./editor.js").MakeEditor} makeEditor
   */
  constructor(connection, desk, makeEditor) {
    this.#connection = connection;
    this.box = new ProgramBox(desk, makeEditor, {
      run: () => this.#run(),
      change: () => {
        if (status.classList.contains("problem")) this.#say("");
        this.models.draw();
      },
      problem: (message) => this.#say(message, true),
    });
    this.models = new ModelRow(connection, this.box);
    byId("run").onclick = () => this.#run();
    byId("restore").onclick = () => connection.perform("program", (link) => this.#restore(link));
    if (isEmulated) showFace(connection, () => this.reset());
  }

  /** @param {import("../board/protocol.js").Info | null} info None if the hex had the program in the box. */
  flashed(info) {
    this.#onBoard = info ? "" : this.box.program.text;
    this.models.info = info ?? undefined;
    if (!info) this.box.shelf.keepOnTrial(this.box.program.name, fromText(this.#onBoard));
  }

  /** Presses the emulated board's reset button, and follows what it then runs. */
  reset() {
    this.#connection.perform("program", async (link) => {
      await link.drain();
      clearOutput();
      link.control("reset");
      await this.#follow(link, this.#onBoard, true);
    });
  }

  /** @type {(message: string, isProblem?: boolean) => void} */
  #say(message, isProblem = false) {
    tell(status, message, isProblem);
    fixButton.hidden = true;
  }

  /** @type {(mistake: import("./mistakes.js").Mistake, program: string) => void} */
  #point({ message, line, fix }, program) {
    const { editor } = this.box;
    this.#say(message, true);
    if (editor.text() !== program) return; // it has been edited since, and its lines may have moved
    if (line) editor.markLine(line);
    if (line && document.activeElement === byId("run")) editor.focus(); // or the next space would press Run
    requestAnimationFrame(() => byId("run-row").scrollIntoView({ block: "nearest" })); // after the editor's own scroll
    if (!fix) return;
    fixButton.textContent = fix.label;
    fixButton.hidden = false;
    fixButton.onclick = () => {
      editor.setText(fix.text);
      if (line) editor.goToLine(line);
      editor.focus();
      this.#say(t("Fixed. Press Run."));
    };
  }

  #run() {
    const { name, text } = this.box.program;
    if (!text.trim()) return this.#say(t("The box is empty. Type a program first."), true);
    const pasted = findLookAlikes(text);
    if (pasted) return this.#point(pasted, text);
    const bytes = fromText(text);
    this.#connection.perform("program", async (link) => {
      this.#say(t("Sending your program…"));
      clearOutput();
      if (!this.models.info && /\bbitflow\b/.test(text)) this.#connection.meet(await wake(link));
      if (this.models.isWrongForExample && this.#warnedOf !== text) {
        this.#warnedOf = text;
        return this.#say(
          t("This example needs another model. Choose from the yellow line above the box, and then press Run."),
          true,
        );
      }
      try {
        await this.#install(link, bytes);
      } catch (error) {
        if (!(error instanceof Rejected)) throw error;
        return this.#point(error.traceback ? explainSyntax(text, error.traceback) : error, text);
      }
      this.#onBoard = text;
      const takeBack = this.box.shelf.keepOnTrial(name, bytes);
      this.#connection.say(t("Connected. Your own program is on the board."));
      await startProgram(link, bytes);
      if (!(await this.#follow(link, text, false))) takeBack();
    });
  }

  /**
   * Gives false if the program went wrong.
   * @type {(link: Link, program: string, isAfterReset: boolean) => Promise<boolean>}
   */
  async #follow(link, program, isAfterReset) {
    this.#say(t("Running…"));
    byId("board-side").scrollIntoView({ block: "nearest" }); // on a phone it is under the box
    const usesUart = /\buart\b/.test(program);
    /** @type {(line: string, isAskedFor: boolean) => boolean} */
    const send = (line, isAskedFor) => {
      const bytes = fromText(line).replace(/[\x00-\x1f]/g, " ");
      const dropped = !isAskedFor && !usesUart && /[^ -~]/u.exec(line);
      if (dropped)
        this.#say(
          t("After a reset, `input()` would drop “{letter}”. Leave it out, or press Run.", { letter: dropped[0] }),
          true,
        );
      else if (bytes.length > LONGEST_LINE) this.#say(t("That line is too long for the board. Shorten it."), true);
      else {
        this.#say(t("Running…"));
        link.write(bytes + (isAskedFor ? "\n" : "\r"));
        if (isAskedFor) addOutput(line + "\n");
        if (isAskedFor) withdrawLine();
        return true;
      }
      return false;
    };
    // Such programs give no sign of when they want a line.
    if (usesUart || (isAfterReset && /\binput\b/.test(program))) {
      offerLine((line) => send(line, false), { takesFocus: !usesUart });
    }
    let start = "";
    try {
      const traceback = await follow(link, {
        onInput: () => offerLine((line) => send(line, true)),
        onText: (text) => {
          addOutput(text);
          if (!isAfterReset || start.length > 100) return;
          start += text;
          if (SERVER_STARTED.test(start)) this.#say(t("The board has restarted, and is ready to talk."));
        },
      });
      if (traceback) this.#point(explainFailure(traceback), program);
      else if (isEmulated) this.#say(t("Finished. It runs again each time the board is reset."));
      else this.#say(t("Finished. It runs again each time the board is switched on."));
      return !traceback;
    } finally {
      withdrawLine();
      drawOutput();
    }
  }

  /** @param {Link} link */
  async #restore(link) {
    this.#say(t("Putting the default program back…"));
    await this.#install(link, site.snippets.defaultProgram);
    this.#onBoard = "";
    await startMain(link);
    const info = await awaitServer(link);
    if (!info) throw new Problem(NO_SERVER);
    this.#connection.meet(info);
    this.#say(t("The default program is back. The one that was on the board is kept."));
  }

  /** @type {(link: Link, program: string) => Promise<void>} */
  async #install(link, program) {
    const { shelf } = this.box;
    let mayClearLog = false;
    return install(link, program, {
      kept: await shelf.keptByAnyone(),
      keep: (bytes) => shelf.keepFromBoard(bytes),
      async beforeClearingLog(isSure) {
        const question = isSure
          ? t("The board has a data log, and a new program clears it.")
          : t("The board may have a data log, and a new program clears it.");
        mayClearLog ||= await confirmed(`${question} ${KEEP_THE_LOG}`, t("Clear the log"));
        if (!mayClearLog)
          throw new Problem(`${t("Nothing was changed, so the data log is still there.")} ${KEEP_THE_LOG}`);
      },
    });
  }
}
