// The page's one board, and the bar that shows it. Jobs take turns with the board.

import { buttonById, byId, download, tell } from "../dom.js";
import { Problem, Stopped } from "../problems.js";
import { isEmulated } from "../site.js";
import { t } from "../words.js";
import { toArray } from "./bytes.js";
import { identify } from "./client.js";
import { Link } from "./link.js";
import { canReachBoard, UNREACHABLE } from "./transports.js";

/**
 * @typedef {"board" | "talk" | "program"} Area The part of the page that a job belongs to.
 * @typedef {(link: Link) => Promise<unknown>} Job
 * @typedef {{waits?: boolean, mustFlash?: boolean, status?: HTMLElement}} Options
 * @typedef {Options & {area: Area, isStopped: boolean, isDropped: boolean}} Ticket
 */

const NOT_CONNECTED = t("Not connected.");
const CONNECTED = t("Connected.");
const status = byId("board-status");
const button = buttonById("connect");

export class Connection {
  /** @type {Link | null} */
  link = null;
  /** Whose work this is. The emulated board starts afresh for each desk. */
  deskId = "";
  /** @type {() => string[] | Promise<string[]>} The programs that need not be saved from a board. */
  keptPrograms = () => [];
  /** @type {(bytes: string) => unknown} Saves a board's program before it is erased. */
  keepProgram = (bytes) => download("main.py", toArray(bytes));
  /** @type {(info: import("./protocol.js").Info | null) => void} Null means that the hex had its own program. */
  onFlashed = () => {};
  /** @type {(info: import("./protocol.js").Info) => void} */
  onModel = () => {};
  /** @type {(leds: string) => void} */
  onLeds = () => {};
  /** @type {(area: Area | null) => void} Hears whose job has the board. */
  onBusy = () => {};
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  /** @type {Set<Ticket>} */
  #tickets = new Set();
  /** @type {Set<Node>} Messages that a board would put right. */
  #complaints = new Set();

  constructor() {
    button.onclick = (event) => {
      if (event.detail > 1 || this.isBusyWith("board")) return; // the second half of a double click
      if (this.link) this.#disconnect();
      else this.perform("board", (link) => this.greet(link));
    };
    button.hidden = !canReachBoard;
    if (!canReachBoard) tell(status, UNREACHABLE, true);
    navigator.serial?.addEventListener("connect", () => !this.link && this.#setLink(null, NOT_CONNECTED));
  }

  /** @param {Area} area */
  isBusyWith(area) {
    return [...this.#tickets].some((ticket) => ticket.area === area && !ticket.isStopped);
  }

  /**
   * Runs a job, connecting first if need be, and gives whether it got to its end. What goes wrong is told in its
   * area. It stops the jobs before it, unless it `waits` and they are its own area's.
   * @param {Area} area
   * @param {Job} job
   * @param {Options} options
   */
  async perform(area, job, options = {}) {
    return !(await this.attempt(area, job, options));
  }

  /**
   * As `perform`, but gives what ended the job early, or null.
   * @type {(area: Area, job: Job, options: Options) => Promise<Error | null>}
   */
  attempt(area, job, options) {
    if (!(options.waits && this.isBusyWith(area))) this.stop();
    const ticket = { ...options, area, isStopped: false, isDropped: false };
    this.#tickets.add(ticket);
    this.onBusy(area);
    const outcome = this.#queue.then(async () => {
      const failure = await this.#run(job, ticket);
      this.#tickets.delete(ticket);
      if (!this.#tickets.size) this.onBusy(null);
      return failure;
    });
    this.#queue = outcome;
    return outcome;
  }

  stop() {
    for (const ticket of this.#tickets) ticket.isStopped = true;
    this.link?.stop();
  }

  /**
   * Finds out what the board runs, and leaves it running.
   * @param {Link} link
   */
  async greet(link) {
    tell(status, t("Saying hello to the board…"));
    const info = await identify(link);
    if (info) this.meet(info);
    else this.say(t("Connected. The board is running another program. Talk stops it, without erasing it."));
    return info;
  }

  /** @param {import("./protocol.js").Info} info */
  meet(info) {
    const { model } = info;
    this.say(
      isEmulated
        ? t("Connected to an emulated micro:bit with the {model} model.", { model })
        : t("Connected to a micro:bit with the {model} model.", { model }),
    );
    this.onModel(info);
  }

  /** @param {string} message How the board is, now that it has answered. */
  say(message) {
    status.textContent = message;
    status.classList.remove("problem");
    for (const complaint of this.#complaints) if (complaint.parentElement) tell(complaint.parentElement, "");
    this.#complaints.clear();
  }

  #disconnect() {
    this.stop();
    this.#queue = this.#queue.then(() => this.#close());
  }

  async #close() {
    await this.link?.close();
    this.#setLink(null, NOT_CONNECTED);
  }

  /** @type {(job: Job, ticket: Ticket) => Promise<Error | null>} */
  async #run(job, ticket) {
    if (ticket.isDropped) return new Stopped();
    const own = ticket.status ?? byId(`${ticket.area}-status`);
    try {
      if (ticket.mustFlash && this.link && !this.link.canFlash) await this.#close(); // two readers would share the bytes
      if (!this.link && !ticket.isStopped) {
        tell(own, t("Connecting…"));
        const link = await Link.open((why) => this.#setLink(null, why, true), this.onLeds, ticket.mustFlash);
        if (isEmulated && this.deskId) link.control(`desk ${this.deskId}`);
        this.#setLink(link, CONNECTED);
      }
      if (!this.link || ticket.isStopped) throw new Stopped();
      this.link.forgetStop();
      this.link.control("busy");
      await job(this.link);
      return null;
    } catch (error) {
      if (error instanceof Stopped) {
        tell(own, own !== status ? t("Stopped.") : this.link ? CONNECTED : NOT_CONNECTED);
        return error;
      }
      if (!(error instanceof Problem)) reportError(error);
      const fault = t("The page has a fault ({error}). Reload it.", { error: String(error) });
      tell(own, error instanceof Problem ? error.message : fault, true);
      if (own.firstChild) this.#complaints.add(own.firstChild);
      // What waits behind it would fail in the same way, or answer a line that was never heard.
      for (const other of this.#tickets) other.isDropped = Boolean(other.waits) && !ticket.isStopped;
      return /** @type {Error} */ (error);
    } finally {
      this.link?.control("idle");
    }
  }

  /** @type {(link: Link | null, message: string, isProblem?: boolean) => void} */
  #setLink(link, message, isProblem = false) {
    this.link = link;
    button.textContent = link ? t("Disconnect") : t("Connect");
    button.classList.toggle("primary", !link);
    byId("board-bar").classList.toggle("connected", Boolean(link));
    if (isProblem) tell(status, message, true);
    else this.say(message);
  }
}
