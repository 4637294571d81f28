// Set up: putting a ready-made model on the board.

import { canFlash, downloadHex, ERASES, fetchHex, putOnBoard } from "./board/flash.js";
import { byId, element } from "./dom.js";
import { CHAT_WARNING, describeModel } from "./kinds.js";
import { isEmulated, site } from "./site.js";
import { t } from "./words.js";

const REPEATS = t(
  "A model can repeat its text word for word, names and numbers included. Share it as you would the text.",
);

/**
 * @param {import("./board/connection.js").Connection} connection
 * @param {(model: import("./site.js").Model) => void} onChosen
 */
export function showModels(connection, onChosen) {
  const status = element("p", { id: "setup-status", className: "status", role: "status" });
  /** @param {import("./site.js").Model} model */
  const card = (model) => {
    const { name, file, checksum, kind, isShipped } = model;
    const hasNamesake = site.models.some((other) => other !== model && other.name === name);
    const title = hasNamesake && !isShipped ? `${name} (${checksum})` : name;
    const hex = { hex: () => fetchHex(file), name: file.replace(/\.hex$/, "") };
    const use = element("button", { type: "button", className: "primary" }, t("Use {model}", { model: title }));
    const save = element("button", { type: "button", className: canFlash ? "quiet" : "primary" }, t("Download"));
    save.ariaLabel = t("Download {model}", { model: title });
    use.onclick = () => {
      onChosen(model);
      putOnBoard(connection, hex, status);
    };
    save.onclick = () => {
      if (!isEmulated) onChosen(model);
      downloadHex(hex, status);
    };
    return element(
      "li",
      { className: "card stack" },
      element("h3", {}, title),
      element("p", {}, describeModel(model)),
      ...[kind === "chat" && CHAT_WARNING, !isShipped && REPEATS].flatMap((note) =>
        note ? element("p", { className: "note" }, note) : [],
      ),
      element("div", { className: "row" }, ...(canFlash ? [use, save] : [save])),
    );
  };
  const steps = isEmulated
    ? t("This computer is imitating a micro:bit, so there is nothing to plug in.")
    : canFlash
      ? t("Plug in a micro:bit V2, and choose a model. When it is on the board, go to Talk.")
      : t(
          "Download a model, and drag it onto the MICROBIT drive of a micro:bit V2. Wait for the yellow light to stop.",
        );
  const small = (/** @type {string} */ text) => element("p", { className: "small" }, text);
  byId("setup-view").replaceChildren(
    element("h2", { id: "setup-title" }, t("Put a model on the micro:bit")),
    element("p", {}, steps),
    ...(isEmulated ? [] : [small(ERASES)]),
    status,
    element("ul", { id: "models" }, ...site.models.map(card)),
    small(t("Nothing that you type goes to the internet. The models are very small, and make things up.")),
    element(
      "p",
      { className: "small" },
      element("a", { href: "credits.txt", target: "_blank" }, t("Credits and licences")),
    ),
  );
}
