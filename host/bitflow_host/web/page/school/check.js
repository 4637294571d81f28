// "Check this computer": a teacher tries each thing that a lesson needs, and hears why any of them fails.

import { Blocked } from "../board/chooser.js";
import { canReachBoard, hasUsb, UNREACHABLE } from "../board/transports.js";
import { element, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { isEmulated, site } from "../site.js";
import { askToPersist, tryStorage } from "../storage.js";
import { TrainerLink } from "../trainer/trainer-link.js";
import { t } from "../words.js";
import { keepWhole } from "./offline-copy.js";

/** It works, but the teacher should know something. */
class Caution extends Problem {}

async function checkStorage() {
  await tryStorage().catch(() => {
    throw new Problem(
      t(
        "The browser will not keep pupils' work. Free some disk space, leave private browsing, or ask whoever " +
          "manages this computer to add {site} to CookiesAllowedForUrls.",
        { site: location.origin },
      ),
    );
  });
  // Firefox asks the user, who need not answer.
  const isKept = await Promise.race([askToPersist(), new Promise((resolve) => setTimeout(resolve, 5000))]);
  if (!isKept)
    throw new Caution(t("The browser keeps pupils' work, but may delete it. Have them save their projects."));
  return t("The browser keeps pupils' work.");
}

async function checkTrainer() {
  const trainer = new TrainerLink(site.trainer);
  const start = performance.now();
  const given = { model: { shipped: "base" }, prompt: "Once upon a", reply: "", temperature: null };
  await trainer.ask("predict", given).finally(() => trainer.close());
  return t("It started and ran a model in {seconds} s.", {
    seconds: Math.round((performance.now() - start) / 100) / 10,
  });
}

async function checkOffline() {
  if (site.bridge) return t("The page comes from this computer, so it needs no network.");
  if (await keepWhole()) return t("The page, the trainer and the models now work here with no network.");
  throw new Problem(
    t(
      "The page could not keep a copy of itself. It needs an https address, room on the disk, and a network that " +
        "neither blocks nor changes its files.",
    ),
  );
}

/** @param {import("../board/connection.js").Connection} connection */
async function checkBoard(connection) {
  if (!canReachBoard) throw new Problem(UNREACHABLE);
  const status = element("p");
  // By the way that can flash, if a school allows it.
  const greet = (mustFlash = false) =>
    connection.attempt("board", (link) => connection.greet(link), { status, mustFlash });
  const failure = await greet(hasUsb);
  if (failure && !(failure instanceof Blocked)) throw failure;
  const second = failure && (await greet());
  if (second) throw second;
  if (connection.link?.canFlash) return t("The page can talk to the board, and put a model on it with one click.");
  if (failure) throw new Caution(`${t("The page can talk to the board.")} ${failure.message}`);
  if (isEmulated) return t("This computer is imitating a micro:bit, so there is nothing to plug in.");
  return t("The page can talk to the board.");
}

/** @param {import("../board/connection.js").Connection} connection */
export function checkComputer(connection) {
  /** @type {(name: string, title: string, check: () => Promise<string>) => {row: HTMLElement, run: () => Promise<void>}} */
  const step = (name, title, check) => {
    const status = element("p", { className: "status", role: "status" });
    const row = element("li", { id: `check-${name}` }, element("h3", {}, title), status);
    async function run() {
      tell(status, t("Checking…"));
      delete row.dataset.outcome;
      try {
        tell(status, await check());
        row.dataset.outcome = "good";
      } catch (error) {
        tell(status, /** @type {Error} */ (error).message || t("Stopped."), !(error instanceof Caution));
        row.dataset.outcome = error instanceof Caution ? "caution" : "bad";
      }
    }
    return { row, run };
  };
  const storage = step("storage", t("Keeping work"), checkStorage);
  const trainer = step("trainer", t("The trainer"), checkTrainer);
  const offline = step("offline", t("With no network"), checkOffline);
  const board = step("board", t("The board"), () => checkBoard(connection));
  // The browser lists boards only straight after a click.
  const tryBoard = element("button", { type: "button", onclick: board.run }, t("Plug in a micro:bit, then press here"));
  if (isEmulated) board.run();
  else board.row.append(tryBoard);

  const dialog = element("dialog", { id: "check-dialog", ariaLabel: t("Check this computer") });
  const close = element("button", { type: "button", onclick: () => dialog.close() }, t("Close"));
  dialog.append(
    element("div", { className: "row" }, element("h2", { className: "grow" }, t("Check this computer")), close),
    element("ul", { className: "stack" }, ...[storage, trainer, offline, board].map(({ row }) => row)),
  );
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
  storage.run();
  trainer.run().then(offline.run);
}
