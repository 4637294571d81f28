// The dial for how closely a writer keeps to its text. It takes effect by training again.

import { element } from "../dom.js";
import { t } from "../words.js";
import { button, small } from "./parts.js";
import { changed } from "./source.js";

/** @param {import("./main.js").Workshop} workshop */
export function closenessDial({ project, training }) {
  const dial = element("input", { id: "closeness", type: "range", min: "0", max: "1", step: "0.05" });
  const retrain = button("retrain", t("Train again like this"), () => {
    const { source } = project;
    if (source.kind) project.source = changed(source, { closeness: dial.valueAsNumber });
    training.start();
  });
  const showUsed = () => {
    dial.valueAsNumber = project.model?.closeness ?? 0.5;
  };
  project.addEventListener("model", showUsed);
  showUsed();
  return element(
    "div",
    { className: "row" },
    element("label", { htmlFor: dial.id }, t("Closeness")),
    small(t("Makes more up")),
    dial,
    small(t("Copies more")),
    retrain,
  );
}
