// The program box of a site that was built without npm, and so without CodeMirror.

import { element } from "../dom.js";
import { t } from "../words.js";

/** @type {import("./editor.js").MakeEditor} */
export function makeEditor(parent, text, on) {
  const box = element("textarea", { value: text, ariaLabel: t("Your program"), wrap: "off", spellcheck: false });
  box.autocapitalize = "off";
  box.oninput = () => on.change(false);
  let lastKey = "";
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) on.run();
    if (event.key === "Tab" && !event.shiftKey && lastKey !== "Escape") {
      event.preventDefault();
      box.setRangeText("    ", box.selectionStart, box.selectionStart, "end");
      on.change(false);
    }
    lastKey = event.key;
  };
  parent.append(box);
  /** @param {number} number */
  const goToLine = (number) => {
    const end = box.value.split("\n").slice(0, number).join("\n").length;
    box.setSelectionRange(end, end);
  };
  return {
    text: () => box.value,
    focus: () => box.focus(),
    setText(text) {
      box.value = text;
      on.change(false);
    },
    goToLine,
    markLine: goToLine,
  };
}
