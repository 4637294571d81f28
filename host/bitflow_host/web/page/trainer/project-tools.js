// What Choose and Text both offer: opening files, and earlier work.

import { element } from "../dom.js";
import { showKept } from "../kept-list.js";
import { shortened } from "../names.js";
import { t } from "../words.js";
import { MAKES } from "./makes.js";
import { button } from "./parts.js";
import { saveProject } from "./project-file.js";
import { asText } from "./source.js";

/** @typedef {import("./main.js").Workshop} Workshop */

/**
 * Has a view take files that are dropped or pasted on it, and text that is pasted outside its boxes.
 * Gives a button that opens a file.
 * @param {HTMLElement} view
 * @param {Workshop} workshop
 * @param {() => import("./source.js").Kind | undefined} kind What the pupil has chosen there.
 */
export function takeFiles(view, { intake, show }, kind) {
  /** @param {FileList | null | undefined} files */
  const open = (files) => {
    if (!files?.length) return false;
    intake.open([...files], kind());
    show("text");
    return true;
  };
  view.ondragover = (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault();
  view.addEventListener("drop", (event) => open(event.dataTransfer?.files) && event.preventDefault());
  document.addEventListener("paste", ({ target, clipboardData }) => {
    if (view.hidden || (target instanceof Element && target.matches("input, textarea"))) return;
    // Cells that are copied from a spreadsheet come as a picture too.
    const text = clipboardData?.getData("text/plain");
    if (!text?.trim()) return open(clipboardData?.files);
    intake.paste(text, kind());
    show("text");
  });
  const chooser = element("input", { id: view.id.replace("view", "file"), type: "file", multiple: true, hidden: true });
  chooser.onchange = () => {
    open(chooser.files);
    chooser.value = "";
  };
  view.append(chooser);
  return button("", t("Open a file or project"), () => chooser.click());
}

/** @param {Workshop} workshop */
export function earlierWorkButton(workshop) {
  const { project, intake, show } = workshop;
  const entries = () =>
    project.earlier.map((work) => {
      const { name, source, model, time } = work;
      const text = asText(source);
      const parts = [name, source.kind && MAKES[source.kind].title, model && t("trained"), shortened(text, 30)];
      return {
        name: parts.filter(Boolean).join(" · "),
        time,
        preview: text,
        bringBack() {
          intake.replace(work);
          show("text");
        },
        save: () => saveProject(workshop, work),
        remove() {
          project.earlier = project.earlier.filter((other) => other !== work);
        },
      };
    });
  const explanation = t("When you open something else, your text and its model are kept here, in this browser.");
  const opener = button("", t("Earlier work"), () => showKept(t("Earlier work"), explanation, entries));
  const draw = () => {
    opener.hidden = !project.earlier.length;
  };
  project.addEventListener("earlier", draw);
  draw();
  return opener;
}
