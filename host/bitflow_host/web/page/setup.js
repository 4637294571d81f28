// Set up: a model's hex to download, or to put on the emulated board.

import { byId, element } from "./dom.js";
import { CHAT_WARNING, KINDS } from "./kinds.js";
import { isEmulated, site } from "./site.js";

const REPEATS =
  "A model can repeat its text word for word, names and numbers included. Share it as you would the text.";

/** @param {(model: import("./site.js").Model) => void} onChosen */
export function showModels(onChosen) {
  /** @param {import("./site.js").Model} model */
  const card = (model) => {
    const { name, file, checksum, kind, isShipped } = model;
    const hasNamesake = site.models.some((other) => other !== model && other.name === name);
    const title = hasNamesake && !isShipped ? `${name} (${checksum})` : name;
    const onclick = () => onChosen(model);
    const link = element("a", { href: file, download: file });
    return element(
      "li",
      { className: "card stack" },
      element("h3", {}, title),
      element("p", {}, KINDS[kind].does),
      ...[kind === "chat" && CHAT_WARNING, !isShipped && REPEATS].flatMap((note) =>
        note ? element("p", { className: "note" }, note) : [],
      ),
      isEmulated
        ? element(
            "div",
            { className: "row" },
            element("button", { type: "button", className: "primary", onclick }, `Use ${title}`),
            Object.assign(link, { className: "small", textContent: "Download", ariaLabel: `Download ${title}` }),
          )
        : Object.assign(link, { className: "download", textContent: `Download ${title}`, onclick }),
    );
  };
  byId("models").append(...site.models.map(card));
  byId("setup-steps").hidden = byId("setup-erases").hidden = isEmulated;
  byId("setup-emulated").hidden = !isEmulated;
}
