// Step 1: getting the text in.

import { confirmed, count, directionOf, element, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { button, labelled, reporting, small, statusLine } from "./parts.js";
import { sizeOf, sizeProblem, toBase64 } from "./project.js";
import { openProject, PROJECT_SUFFIX, saveProject } from "./project-file.js";
import { readingCard } from "./reading-card.js";

const STARTERS = {
  "jokes.txt": "Jokes",
  "dragon-names.txt": "Dragon names",
  "robot-diary.txt": "A robot's diary",
  "commands.csv": "Commands, with labels",
};
const SPLITS = {
  "": "let BitFlow work it out",
  lines: "one thing on each line",
  paragraphs: "parts with blank lines between",
  passages: "one long text",
  table: "a table of lines and labels",
};
const LARGEST_FILE = 10_000_000; // a document with pictures is far larger than its text

/** @param {Record<string, string>} labels */
const options = (labels) => Object.entries(labels).map(([value, label]) => element("option", { value }, label));

/** @type {(name: string, text: string) => import("./project.js").Source} */
const sourceOf = (name, text) => ({
  text: text.replace(/\r\n?/g, "\n"),
  split: /\.[ct]sv$/i.test(name) ? "table" : "",
});

/**
 * Plain text goes into the box. Any other file goes to Python's reader as it is, which reads it or says why not.
 * @param {File} file
 * @returns {Promise<import("./project.js").Source>}
 */
async function sourceFrom(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const text = new TextDecoder().decode(bytes);
  if (/\.(txt|[ct]sv)$/i.test(file.name) && !/[\0\uFFFD]/.test(text)) return sourceOf(file.name, text);
  return { text: "", split: "", file: { name: file.name, data: toBase64(bytes) } };
}

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountText(view, workshop) {
  const { project, trainer, show } = workshop;
  const status = statusLine("text-status");
  const box = element("textarea", {
    id: "text",
    ariaLabel: "Your text",
    spellcheck: false, // some browsers' spelling checks send the text to a server
    placeholder: "Type or paste your text here, or drop a file. About a page is enough: forty jokes, or a few stories.",
  });
  const fileName = element("strong");
  const removeFile = () => Object.assign(project, { source: { text: "", split: "" } });
  const fileCard = element(
    "div",
    { className: "card stack grow" },
    fileName,
    button("remove-file", "Use the box instead", removeFile),
  );
  const size = element("span", { id: "text-size", className: "small" });
  const split = element("select", { id: "split", className: "grow" }, ...options(SPLITS));
  const starter = element(
    "select",
    { id: "starter", ariaLabel: "Start from an example" },
    ...options({ "": "Start from an example…", ...STARTERS }),
  );
  const chooser = element("input", { id: "text-file", type: "file", hidden: true });
  let lastStarter = "";

  /** @param {import("./project.js").Source} source */
  async function replaceText(source) {
    const isOwnWork = project.hasText && project.source.text !== (lastStarter || undefined);
    if (isOwnWork && !(await confirmed("Replace the text that you have now?", "Replace it"))) return false;
    project.source = source;
    box.scrollTop = 0;
    return true;
  }

  /** @param {File[]} files */
  const open = (files) =>
    reporting(status, async () => {
      const [file] = files;
      if (files.length !== 1) throw new Problem("Open one file at a time. To use several, paste them into the box.");
      if (file.size > LARGEST_FILE) throw new Problem(trainer.site.tooLarge);
      // A browser may add to the name of a download, as in "jokes.bitflow (1)".
      if (file.name.toLowerCase().includes(PROJECT_SUFFIX)) {
        if (await openProject(file, workshop))
          tell(status, `Opened ${file.name}${project.model ? ", with its model" : ""}.`);
        return;
      }
      const source = await sourceFrom(file).catch(() => {
        throw new Problem(`${file.name} cannot be read. Choose a file, not a folder.`);
      });
      const problem = sizeProblem(source, trainer.site);
      if (problem) throw new Problem(problem);
      await replaceText(source);
    });

  starter.onchange = () =>
    reporting(status, async () => {
      const name = starter.value;
      starter.value = "";
      const response = await fetch(new URL(`./starters/${name}`, import.meta.url)).catch(() => undefined);
      if (!response?.ok) throw new Problem("That example did not download. Check the network, and try again.");
      const source = sourceOf(name, await response.text());
      if (!(await replaceText(source))) return;
      lastStarter = source.text;
      tell(status, "This example is model-written: a large language model wrote it. Change it as you like.");
    });
  chooser.onchange = () => {
    if (chooser.files?.length) open([...chooser.files]);
    chooser.value = "";
  };
  view.ondragover = (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault();
  view.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    open([...event.dataTransfer.files]);
  });

  let replacesAll = false; // then what was said about the old text does not hold
  box.onbeforeinput = () => {
    replacesAll = box.value !== "" && box.selectionEnd - box.selectionStart === box.value.length;
  };
  box.oninput = () => {
    project.source = replacesAll ? { text: box.value, split: "" } : { ...project.source, text: box.value };
  };
  split.onchange = () => {
    project.source = { ...project.source, split: split.value, answers: {} };
  };

  function draw() {
    const { source } = project;
    if (box.value !== source.text) box.value = source.text;
    box.dir = directionOf(source.text.slice(0, 2000));
    split.value = source.split;
    [box.hidden, fileCard.hidden] = [Boolean(source.file), !source.file];
    fileName.textContent = source.file ? `The text is in ${source.file.name}` : "";
    size.textContent = source.file ? "" : count(sizeOf(source), "byte");
    const problem = sizeProblem(source, trainer.site);
    tell(status, problem ?? "", Boolean(problem));
  }
  project.addEventListener("source", draw);
  draw();

  view.append(
    element(
      "div",
      { className: "row" },
      starter,
      button("open-file", "Open a file or project", () => chooser.click()),
      button("save-text", "Save the project", () => saveProject(workshop)),
      chooser,
    ),
    status,
    element(
      "div",
      { className: "split fill" },
      element(
        "div",
        { className: "stack" },
        box,
        fileCard,
        element("div", { className: "row" }, labelled("It is", split), size),
      ),
      readingCard(workshop),
    ),
    element(
      "div",
      { className: "row ends" },
      small("Your text stays on this computer."),
      button("to-train", "Next: train", () => show("train"), "primary"),
    ),
  );
}
