// Putting a hex on the board: the emulated one, a real one over WebUSB, or else by way of a download.

import { byId, confirmed, download, element, tell } from "../dom.js";
import { Problem } from "../problems.js";
import { isEmulated, site } from "../site.js";
import { t } from "../words.js";
import { NO_BRIDGE, RESET } from "./advice.js";
import { toHex } from "./bytes.js";
import { Blocked } from "./chooser.js";
import { awaitServer } from "./client.js";
import { takeStock } from "./programs.js";
import * as repl from "./repl.js";
import { hasUsb } from "./transports.js";

/**
 * @typedef {import("./connection.js").Connection} Connection
 * @typedef {import("./link.js").Link} Link
 * @typedef {object} Hex
 * @property {() => Promise<string>} hex Is called later, since the browser lists boards only straight after a click.
 * @property {string} name Of its file, without ".hex".
 * @property {boolean} [hasProgram] Whether it has a pupil's program in place of the server.
 */

export const canFlash = isEmulated || hasUsb;
export const ERASES = t(
  "This erases the board's program and data log. It also turns off flashing over Bluetooth from phones and tablets, " +
    "until you flash any ordinary hex over USB, such as one from MakeCode.",
);
// An iPad calls itself a Mac, but no Mac has a touch screen.
const isIPad = /iPad|iPhone|Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 1;

/** @param {string} file */
export async function fetchHex(file) {
  const response = await fetch(file, { cache: "no-cache" }).catch(() => null);
  const hex = response?.ok ? await response.text().catch(() => "") : "";
  if (/^:.*:00000001FF\s*$/s.test(hex)) return hex; // and not a filter's page, or half a file
  throw new Problem(site.bridge ? NO_BRIDGE : t("The model did not download. Check the network, and try again."));
}

/**
 * Gives true once the board has it. Where the page cannot flash, it is downloaded.
 * @param {Connection} connection
 * @param {Hex} file
 */
export async function putOnBoard(connection, file, status = byId("board-status")) {
  /** @type {(link: Link) => Promise<void>} */
  const job = async (link) => {
    const { info, hasSaved } = await (isEmulated ? flashEmulated : flashOverUsb)(connection, link, file, status);
    if (status !== byId("board-status")) tell(status, t("{name} is on the board.", { name: file.name }));
    if (hasSaved) status.append(" ", t("The program that was on it is now in Code, under My programs."));
    connection.onFlashed(info);
  };
  const outcome = canFlash && (await connection.attempt("board", job, { status, mustFlash: hasUsb }));
  if (!canFlash || outcome instanceof Blocked) await downloadHex(file, status, outcome ? outcome.message : "");
  return outcome === null;
}

/**
 * @param {Hex} file
 * @param {HTMLElement} status
 */
export async function downloadHex({ hex, name }, status, why = "") {
  const needsCable = t(
    "An iPad or iPhone cannot put this hex on a micro:bit, as Bluetooth sends only part of it. Save it, and copy it " +
      "to the board from a computer, with a USB cable.",
  );
  if (isIPad && !(await confirmed(needsCable, t("Download")))) return;
  const file = `${name}.hex`;
  try {
    tell(status, t("Getting the model ready…"));
    download(file, await hex());
    const done = isIPad ? needsCable : t("Downloaded {file}. Drag it onto the MICROBIT drive.", { file });
    tell(status, `${done} ${why}`.trim());
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    tell(status, error.message, true);
  }
}

/**
 * @typedef {(connection: Connection, link: Link, file: Hex, status: HTMLElement) =>
 *   Promise<{info: import("./protocol.js").Info | null, hasSaved?: boolean}>} Flash
 */

/** @type {Flash} */
async function flashEmulated(connection, link, { hex }, status) {
  tell(status, t("Getting the model ready…"));
  link.control(await hex());
  return { info: await connection.greet(link) };
}

/** @type {Flash} */
async function flashOverUsb(connection, link, file, status) {
  tell(status, t("Getting the model ready…"));
  const hex = await file.hex();
  tell(status, t("Looking at what is on the board…"));
  const hasSaved = await protectWhatIsThere(connection, link);

  const sending = t("Putting the model on the board. Leave it plugged in.");
  const bar = element("progress", { ariaLabel: sending, value: 0 });
  tell(status, sending);
  status.append(" ", bar);
  await link.flash(hex, (share) => {
    bar.value = share;
  });

  tell(status, t("Checking the board…"));
  const info = file.hasProgram ? null : await awaitServer(link);
  const identity = file.hasProgram ? await readIdentity(link).catch(nothingIfProblem) : `checksum=${info?.checksum}`;
  const [reported] = /checksum=[0-9a-f]{8}/.exec(identity ?? "") ?? [];
  if (!reported || !holds(hex, reported)) {
    throw new Problem(`${t("The hex was sent, but the board is not running its model.")} ${RESET}`);
  }
  if (info) connection.meet(info);
  else connection.say(t("Connected. Your own program is on the board."));
  return { info, hasSaved };
}

/**
 * Gives whether it saved a program.
 * @type {(connection: Connection, link: Link) => Promise<boolean>}
 */
async function protectWhatIsThere(connection, link) {
  const stock = await takeStock(link, await connection.keptPrograms()).catch(nothingIfProblem);
  if (stock?.program) await connection.keepProgram(stock.program);
  link.requireOpen();
  const losses = stock
    ? [
        stock.hasLog && t("The board has a data log."),
        stock.hasLog === null && t("The board may have a data log."),
        stock.otherFiles.length &&
          t("The board has files that the page cannot save: {files}.", { files: stock.otherFiles }),
      ].filter(Boolean)
    : [t("The board has a program that the page cannot save, such as one from MakeCode. It may have a data log, too.")];
  const hasSaved = Boolean(stock?.program);
  if (!losses.length) return hasSaved;
  const keepLog = stock?.hasLog === false ? "" : t("To keep a log, copy MY_DATA.HTM from the MICROBIT drive first.");
  if (await confirmed([...losses, t("A new model erases everything."), keepLog].join(" "), t("Erase the board")))
    return hasSaved;
  if (stock) await repl.startMain(link);
  throw new Problem(t("Nothing on the board was changed."));
}

/**
 * What INFO would say, from a board that has no server. Its program is started again.
 * @param {Link} link
 */
async function readIdentity(link) {
  await repl.enter(link);
  const identity = await repl.run(link, site.snippets.readIdentity);
  await repl.startMain(link);
  return identity;
}

/**
 * Whether these bytes are among a hex's data. A record has nine characters before its data, and two after.
 * @type {(hex: string, bytes: string) => boolean}
 */
const holds = (hex, bytes) => hex.replace(/:\w{8}(\w*)\w\w\s*/g, "$1").includes([...bytes].map(toHex).join(""));

/** @param {unknown} error */
function nothingIfProblem(error) {
  if (!(error instanceof Problem)) throw error;
  return null;
}
