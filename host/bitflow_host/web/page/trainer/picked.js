// What a model of answers or labels picked for a line, why it did, and teaching it when it was wrong.

import { directionOf, element } from "../dom.js";
import { shortened } from "../names.js";
import { t } from "../words.js";
import { button, shareBar, small } from "./parts.js";
import { changed, documentsOf, linesOf, picks, withDocuments } from "./source.js";

/**
 * @typedef {object} Choice as `choose` in bitflow_exporter/browser/choosing.py gives it
 * @property {string | null} answer
 * @property {string} otherwise
 * @property {number} threshold
 * @property {{ label: string | null, probability: number }[]} guesses the best first
 * @property {{ line: string, label: string }[]} nearest
 * @property {{ word: string, weight: number }[]} words
 */

const [BARS, LABEL_LETTERS] = [5, 60];

/** @type {(id: string, title: string, ...parts: HTMLElement[]) => HTMLElement} */
const card = (id, title, ...parts) =>
  element(
    "div",
    { id, className: "card stack scrolls", tabIndex: 0, role: "group", ariaLabel: title },
    element("h3", {}, title),
    ...parts,
  );

export class Picked {
  #workshop;
  #line = "";
  #answer = element("p", { id: "try-answer", role: "status" });
  #learnt = element("p", { id: "try-learnt", className: "small", role: "status" });
  #rule = small("");
  #bars = element("ol", { className: "bars" });
  #words = element("p", { id: "try-words" });
  #nearest = element("ol", { id: "try-nearest" });
  #why = element(
    "div",
    { className: "stack" },
    small(t("The darker a word is, the more it counted.")),
    this.#words,
    small(t("These lines of yours are nearest:")),
    this.#nearest,
  );
  #known = element("select", { id: "teach-known" });
  #fresh = element("input", { id: "teach-new", className: "grow", ariaLabel: t("A new one"), autocomplete: "off" });
  #teachButton = element("button", { id: "teach", type: "submit" }, t("Add it and learn"));
  cards = [
    card("try-picked", t("It picks"), this.#answer, this.#learnt, this.#bars, this.#rule),
    card("try-why", t("Why?"), this.#why),
  ];
  form = element(
    "form",
    { id: "teach-form", className: "row" },
    element("label", { htmlFor: this.#known.id }, t("Wrong? It should be")),
    this.#known,
    this.#fresh,
    this.#teachButton,
  );

  /** @param {import("./main.js").Workshop} workshop */
  constructor(workshop) {
    this.#workshop = workshop;
    this.#known.onchange = () => {
      this.#fresh.hidden = this.#known.value !== "";
    };
    this.#fresh.placeholder = t("Type the right one");
    this.form.onsubmit = (event) => {
      event.preventDefault();
      const label = this.#known.value || this.#fresh.value.trim();
      if (label) this.#teach(label);
      else this.#fresh.focus();
    };
    this.#why.hidden = this.#teachButton.disabled = true;
  }

  /** @type {(line: string, choice: Choice) => void} */
  show(line, { answer, otherwise, threshold, guesses, nearest, words }) {
    if (this.#line !== linesOf(line).join(" ")) this.#learnt.textContent = "";
    this.#line = linesOf(line).join(" ");
    const { source } = this.#workshop.project;
    const labels = source.kind && picks(source.kind) ? [...new Set(documentsOf(source).map(([, label]) => label))] : [];
    // To learn that a line has no answer is to learn the "otherwise" line as its answer.
    if (source.kind === "pairs" && !labels.includes(otherwise)) labels.unshift(otherwise);
    const none = source.kind === "pairs" ? otherwise : t("None of its labels fits.");
    this.#answer.textContent = this.#line ? (answer ?? none) : t("Type something above.");
    this.#answer.classList.toggle("none", answer === null || !this.#line);
    this.#answer.dir = directionOf(this.#answer.textContent);
    this.#why.hidden = this.#bars.hidden = this.#rule.hidden = !this.#line;
    this.#teachButton.disabled = !this.#line || !labels.length;
    this.#rule.textContent = t(
      "It picks one only when that beats “none of these”, and it is at least {percent}% sure.",
      {
        percent: Math.round(100 * threshold),
      },
    );

    const bars = guesses.slice(0, BARS).map(({ label, probability }) => {
      const short = label === null ? t("none of these") : shortened(label, LABEL_LETTERS);
      const item = element(
        "li",
        {},
        shareBar(element("div"), element(label === null ? "i" : "span", {}, short), probability),
      );
      item.dataset.label = label ?? "";
      const lesson = label ?? otherwise;
      const isKnown =
        label === null ? answer === null : nearest.some((row) => row.label === label && row.line === this.#line);
      if (isKnown || !labels.includes(lesson)) return item;
      const teach = button("", t("This is right"), () => this.#teach(lesson), "quiet");
      item.append(Object.assign(teach, { ariaLabel: `${teach.textContent}: ${short}` }));
      return item;
    });
    this.#bars.replaceChildren(...bars);
    this.#words.dir = directionOf(line);
    this.#words.replaceChildren(...words.flatMap((word) => [weighed(word), " "]));
    this.#nearest.replaceChildren(
      ...nearest.map(({ line, label }) =>
        element(
          "li",
          {},
          element("bdi", {}, line),
          element("span", { className: "small" }, ` → ${shortened(label, LABEL_LETTERS)}`),
        ),
      ),
    );
    const chosen = this.#known.value;
    this.#known.replaceChildren(
      element("option", { value: "" }, t("A new one")),
      ...labels
        .filter(Boolean)
        .map((value) => element("option", { value, selected: value === chosen }, shortened(value, LABEL_LETTERS))),
    );
    this.#fresh.hidden = this.#known.value !== "";
  }

  /**
   * Adds the line to the text, in place of the same line under any other label, and learns it.
   * @param {string} label
   */
  async #teach(label) {
    const { project, training } = this.#workshop;
    const { source } = project;
    if (!source.kind) return;
    const isOther = (/** @type {string} */ line) => line.toLowerCase() !== this.#line.toLowerCase();
    // An answer's only question stays, or the answer would go with it.
    const rows = source.rows.map(([lines, own]) => [linesOf(lines).filter(isOther).join("\n") || lines, own]);
    project.source = withDocuments(changed(source, { rows }), [[this.#line, label]]);
    this.#fresh.value = "";
    this.cards[0].focus(); // the bars are about to be replaced
    const line = this.#line;
    this.#answer.textContent = t("Added to your text. Learning it…");
    this.#answer.classList.add("none");
    await training.start();
    if (project.isUpToDate)
      this.#learnt.textContent = t("It has learnt “{line}”. Now try saying that in another way.", { line });
  }
}

/** @param {Choice["words"][number]} counted */
function weighed({ word, weight }) {
  const title = t("It counted {percent}%.", { percent: Math.round(100 * weight) });
  const mark = element("data", { value: String(weight), title }, word);
  mark.style.setProperty("--weight", String(weight));
  mark.classList.toggle("heavy", weight > 0.5);
  return mark;
}
