// What this browser remembers: the text in the program box, and programs that were taken off a board.

import { textStream, toArray } from "./bytes.js";
import { byId, element } from "./dom.js";

const DRAFT = "bitflow.draft";
const KEPT = "bitflow.kept."; // a key for each program, so that two tabs cannot undo each other's saves

// A school's browser may forbid storage. Programs then last as long as the page, and are downloaded at once.
const unstored = new Map();

function stored() {
  try {
    return Object.entries(localStorage);
  } catch {
    return [];
  }
}

function store(key, value) {
  try {
    localStorage.setItem(key, value);
    return true;
  } catch {
    return false;
  }
}

const keptPrograms = () => [...stored(), ...unstored].filter(([key]) => key.startsWith(KEPT)).sort();

export function rememberDraft(box) {
  box.value = new Map(stored()).get(DRAFT) ?? box.value;
  box.addEventListener("input", () => store(DRAFT, box.value));
}

export function keepProgram(bytes) {
  const key = KEPT + Date.now();
  if (!keptPrograms().some(([, kept]) => kept === bytes) && !store(key, bytes)) {
    unstored.set(key, bytes);
    download(bytes);
  }
  showKeptPrograms();
}

export function showKeptPrograms() {
  const entries = keptPrograms().reverse().map(entry);
  byId("kept").replaceChildren(...entries);
  byId("shelf").hidden = !entries.length;
}

function entry([key, bytes]) {
  const when = new Date(Number(key.slice(KEPT.length))).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const forget = () => {
    if (!confirm("Delete this program for good?")) return;
    if (!unstored.delete(key)) localStorage.removeItem(key);
    showKeptPrograms();
  };
  return element(
    "details",
    {},
    element("summary", {}, `main.py, ${when}`),
    element("pre", { tabIndex: 0 }, textStream()(bytes)),
    element(
      "div",
      { className: "row" },
      element("button", { type: "button", onclick: () => download(bytes) }, "Download"),
      element("button", { type: "button", onclick: forget }, "Delete"),
    ),
  );
}

function download(bytes) {
  element("a", { href: URL.createObjectURL(new Blob([toArray(bytes)])), download: "main.py" }).click();
}
