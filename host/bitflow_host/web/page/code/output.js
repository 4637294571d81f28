// What a program prints, and the line that it asks for.

import { byId, inputById, keepingEndInView } from "../dom.js";
import { t } from "../words.js";

// A loop can print for ever at the wire's speed, so only the end is kept, and it is drawn a few times a second.
const MOST_CHARACTERS = 20_000;
const MOST_LINES = 500;
const DRAW_MS = 80;

const box = byId("output");
const form = byId("answer-form");
const field = inputById("answer");
box.dataset.empty = t("What your program prints will appear here.");

let text = "";
let isDrawDue = false;

export function drawOutput() {
  isDrawDue = false;
  text = text.split("\n").slice(-MOST_LINES).join("\n").replaceAll('File "<stdin>"', 'File "main.py"');
  keepingEndInView(box, () => box.replaceChildren(text));
}

export function clearOutput() {
  text = "";
  drawOutput();
}

/** @param {string} more */
export function addOutput(more) {
  text = (text + more).slice(-MOST_CHARACTERS);
  if (!isDrawDue) setTimeout(drawOutput, DRAW_MS);
  isDrawDue = true;
}

/** @param {(line: string) => boolean} send Gives whether the line was taken. */
export function offerLine(send, { takesFocus = true } = {}) {
  drawOutput();
  const question = text.slice(text.lastIndexOf("\n") + 1).trim();
  field.ariaLabel = question || field.placeholder;
  form.onsubmit = (event) => {
    event.preventDefault();
    if (send(field.value)) field.value = "";
  };
  form.hidden = false;
  box.scrollTop = box.scrollHeight;
  if (!takesFocus) return;
  field.focus();
  form.scrollIntoView({ block: "nearest" });
}

export function withdrawLine() {
  // Not to a button, which the next space would press.
  if (form.contains(document.activeElement)) box.focus({ preventScroll: true });
  form.hidden = true;
}
