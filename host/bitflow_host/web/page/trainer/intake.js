// Getting text into the boxes: from files, pasted text, an example or an earlier release. Python does the reading.
// Nothing is replaced until the new text has been read, and what is replaced is kept.

import { directionOf, element, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { t } from "../words.js";
import { MAKES } from "./makes.js";
import { button, reporting, statusLine } from "./parts.js";
import { isProject, parseProject } from "./project-file.js";
import { worded } from "./remarks.js";
import { asText, changed, documentsOf, hasText, isPlain, isSame, linesOf, rowsOf, withDocuments } from "./source.js";

/**
 * @typedef {import("./source.js").Kind} Kind
 * @typedef {{ name: string, data: string } | { name: string, text: string }} Given A file in base64, or pasted text.
 * @typedef {[label: string, act: () => unknown]} Offer
 * @typedef {{ kind: Kind, documents: string[][], remarks: import("./remarks.js").Report[], rival: Kind | null }} Found
 */

const LARGEST_FILES = 10_000_000; // a document with pictures is far larger than its text

/** @param {string} text */
const pasted = (text, name = "pasted.txt") => [{ name, text }];

/** @param {string} text */
const eachLine = (text) => linesOf(text).map((line) => [line]);

/** @param {Found} found */
const checkIt = ({ remarks }) => [t("Check that it is in the right boxes."), ...remarks.map(worded)].join(" ");

/** @param {File} file */
const inBase64 = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: String(reader.result).replace(/^[^,]*,?/, "") });
    reader.onerror = () =>
      reject(new Problem(t("{file} cannot be opened. Choose files, not a folder.", { file: file.name })));
    reader.readAsDataURL(file);
  });

export class Intake {
  #status = statusLine("text-status");
  #offers = element("div", { id: "text-offers", className: "row" });
  /** Where it says what it did, and asks what it must. */
  notice = element("div", { id: "text-notice", className: "row" }, this.#status, this.#offers);
  #project;
  #trainer;
  #setProgram;
  /** @type {{from: import("./project.js").Work, to: unknown} | undefined} */
  #converted;
  #outlastsTyping = false; // most offers to undo would lose what has been typed since
  /** @type {Promise<void> | undefined} */
  #readingOld;

  /**
   * @param {import("./project.js").Project} project
   * @param {import("./trainer-link.js").TrainerLink} trainer
   * @param {(program: import("../site.js").Program) => void} setProgram
   */
  constructor(project, trainer, setProgram) {
    this.#project = project;
    this.#trainer = trainer;
    this.#setProgram = setProgram;
    project.addEventListener("source", () => this.#outlastsTyping || this.say(""));
    project.addEventListener("work", () => this.say(""));
  }

  /** @type {(message: string, offers?: Offer[], isProblem?: boolean) => void} */
  say(message, offers = [], isProblem = false) {
    this.#outlastsTyping = false;
    const hadFocus = this.#offers.contains(document.activeElement);
    tell(this.#status, message, isProblem);
    const buttons = offers.map(([label, act], at) => button(`text-offer-${at}`, label, () => this.#doing(act)));
    for (const each of buttons) each.dir = directionOf(each.textContent);
    this.#offers.replaceChildren(...buttons);
    if (hadFocus) /** @type {HTMLElement} */ (this.notice.closest(".view")).focus();
  }

  /**
   * @param {import("./project.js").Work} work
   * @param {string} message
   * @param {Offer[]} offers
   */
  replace(work, message = "", offers = []) {
    const wasEarlier = this.#project.earlier.some(({ id }) => id === work.id);
    const last = this.#project.replace(work);
    if (!last) return this.say(message, offers);
    const kept = t("What you had is under Earlier work.");
    this.say(`${message} ${kept}`, [...offers, [t("Undo"), () => this.#project.replace(last, !wasEarlier)]]);
  }

  /** @param {number} at */
  removeRow(at) {
    const before = /** @type {import("./source.js").Source} */ (this.#project.source);
    this.#project.source = changed(before, { rows: before.rows.toSpliced(at, 1) });
    const putBack = () => {
      const now = /** @type {typeof before} */ (this.#project.source);
      this.#project.source = changed(now, { rows: now.rows.toSpliced(at, 0, before.rows[at]) });
    };
    this.say(t("Removed."), [[t("Undo"), putBack]]);
    this.#outlastsTyping = true;
  }

  /**
   * @param {File[]} files One project, or any texts.
   * @param {Kind} [kind] Without it, the reader guesses.
   */
  open(files, kind) {
    return this.#doing(async () => {
      if (files.reduce((sum, { size }) => sum + size, 0) > LARGEST_FILES) {
        throw new Problem(
          t("That is too large. Open files of up to {megabytes} MB.", { megabytes: LARGEST_FILES / 1e6 }),
        );
      }
      const given = await Promise.all(files.map(inBase64));
      if (!files.some(isProject))
        return this.#readInPlace(given, files[0].name.replace(/\.\w+$/, "").slice(0, 32), kind);
      if (files.length > 1) throw new Problem(t("Open one project at a time."));
      const { work, program } = parseProject(files[0].name, await files[0].text());
      this.replace(work, t("Opened {file}.", { file: files[0].name }));
      if (program.text.trim()) this.#setProgram(program);
      await this.readOldText();
    });
  }

  /**
   * Adds it to what is in the boxes. With no kind, it takes their place, as whatever the reader finds it to be.
   * @param {string} text
   * @param {Kind} [kind]
   */
  paste(text, kind) {
    const { id } = this.#project.work;
    const given = pasted(text);
    /** @type {(documents: string[][], message: string, offers?: Offer[]) => void} */
    const add = (documents, message, offers = []) => {
      const now = this.#project.source;
      if (id !== this.#project.work.id || !now.kind) return;
      this.#project.source = withDocuments(now, documents);
      this.say(message, [...offers, [t("Undo"), () => this.#project.change({ source: now })]]);
    };
    /** @param {Found} found */
    const use = (found) => add(found.documents, checkIt(found), this.#rivalOffers(found.rival, given, ""));
    /** @param {string} why */
    const lineByLine = (why) => add(eachLine(text), `${t("It is pasted line by line.")} ${why}`);
    return this.#doing(() => (kind ? this.#read(given, { kind }, use, lineByLine) : this.#readInPlace(given, "")));
  }

  /**
   * Takes the text along to another kind.
   * @param {Kind} kind
   */
  changeKind(kind) {
    // The arrow keys pass through the kinds in between, so each change starts again from the text as it was.
    const isStepping = this.#converted?.to === this.#project.source && !this.#project.model;
    const from = (isStepping && this.#converted?.from) || this.#project.work;
    const { name, source } = from;
    if (!source.kind) return;
    if (source.kind === kind) return void this.#project.replace(from, true);
    const documents = source.kind === "prose" ? eachLine(asText(source)) : documentsOf(source);
    this.#project.replace({ name, source: { kind, rows: rowsOf(kind, documents) } }, isStepping);
    this.#converted = { from, to: this.#project.source };
    /** @type {Offer[]} */
    const offers = [[t("Undo"), () => this.#project.replace(from, true)]];
    if (hasText(source) && isPlain(source.kind) && !isPlain(kind)) {
      offers.unshift([t("Look for pairs in my text"), () => this.#readInPlace(pasted(asText(source)), name, kind)]);
    }
    if (hasText(source)) this.say(t("Check that it is in the right boxes."), offers);
  }

  /** Earlier releases stored a text as it was given. This puts it into boxes, and keeps its model. */
  async readOldText() {
    const { source } = this.#project;
    if (source.kind || !hasText(source)) return;
    this.#readingOld ??= this.#doing(() => this.#readOld(source)).finally(() => {
      this.#readingOld = undefined;
    });
    return this.#readingOld;
  }

  /** @param {import("./source.js").Unread} old */
  async #readOld(old) {
    const { id } = this.#project.work;
    /** @type {(kind: Kind, documents: string[][], message: string) => void} */
    const fill = (kind, documents, message) => {
      const work = this.#project.work;
      if (id !== work.id) return;
      const source = { kind, rows: rowsOf(kind, documents) };
      // The reader may leave things out, such as a column, so the text is kept as it was too.
      this.#project.earlier = [
        ...this.#project.earlier,
        { name: work.name, source: old, time: Date.now(), id: Math.random() },
      ];
      this.#project.change({
        source,
        model: work.model && isSame(work.model.source, old) ? { ...work.model, source } : work.model,
      });
      this.say(message);
    };
    const isTable = old.split === "table";
    const given = old.file ? [old.file] : pasted(old.text, isTable ? "pasted.csv" : undefined);
    const options = { ...old.answers, split: isTable ? null : old.split || null };
    /** @type {Offer[]} */
    const offers = old.file ? [] : [[t("Use it as plain text"), () => fill("prose", [[old.text]], "")]];
    /** @param {Found} found */
    const use = ({ kind, documents, remarks }) => fill(kind, documents, remarks.map(worded).join(" "));
    await this.#read(given, options, use, (why) => this.say(why, offers, true));
  }

  /** @type {(given: Given[], name: string, kind?: Kind) => Promise<void>} */
  #readInPlace(given, name, kind) {
    /** @param {Found} found */
    const use = (found) => {
      const [before, offers] = [this.#project.work, this.#rivalOffers(found.rival, given, name)];
      if (before.source.kind === found.kind && hasText(before.source)) {
        const both = { ...before, source: withDocuments(before.source, found.documents) };
        offers.push([t("Keep both"), () => this.#project.replace(both, true)]);
      }
      const source = { kind: found.kind, rows: rowsOf(found.kind, found.documents) };
      this.replace({ name, source }, checkIt(found), offers);
    };
    /** @type {Offer} */
    const guess = [t("Let BitFlow work out what it is"), () => this.#readInPlace(given, name)];
    return this.#read(given, { kind }, use, (why, code) =>
      this.say(why, kind && code === "no_pairs" ? [guess] : [], true),
    );
  }

  /** @type {(rival: Kind | null, given: Given[], name: string) => Offer[]} */
  #rivalOffers(rival, given, name) {
    if (!rival) return [];
    return [[t("Make “{thing}” from it", { thing: MAKES[rival].title }), () => this.#readInPlace(given, name, rival)]];
  }

  /**
   * Asks the pupil whatever the reader cannot decide.
   * @param {Given[]} files
   * @param {object} options As `Reading` in Python.
   * @param {(found: Found) => void} use
   * @param {(why: string, code?: string) => void} fail
   */
  async #read(files, options, use, fail) {
    this.say(t("Putting it into the boxes. Wait a moment…"));
    let found;
    try {
      found = await this.#trainer.ask("read", { files, options });
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return fail(error.message);
    }
    if (!found.refusal) return use(found);
    const { refusal, option, choices } = found;
    const named = files.find((file) => "data" in file && file.name === refusal.facts.file)?.name;
    const why = named ? `${named}: ${worded(refusal)}` : worded(refusal);
    if (!choices.length || refusal.code === "no_pairs") return fail(why, refusal.code);
    /** @type {(choice: [string, unknown]) => Offer} */
    const answer = ([shown, value]) => [
      answerLabel(option, shown, value),
      () => this.#read(files, { ...options, [option]: value }, use, fail),
    ];
    this.say(why, choices.map(answer), true);
  }

  /** @param {() => unknown} act */
  #doing(act) {
    return reporting(this.#status, async () => {
      this.say("");
      await act();
    });
  }
}

/** @type {(option: string, shown: string, value: unknown) => string} */
function answerLabel(option, shown, value) {
  if (option === "verbatim") return t("Use it as plain text");
  if (option === "header") return value ? t("It names the columns") : t("It is part of my text");
  return shown;
}
