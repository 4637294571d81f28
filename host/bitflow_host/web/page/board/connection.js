// The page's one board, and the bar that shows it. Jobs take turns with the board.

import { buttonById, byId, tell } from "../dom.js";
import { Problem, Stopped } from "../problems.js";
import { isEmulated } from "../site.js";
import { identify } from "./client.js";
import { Link } from "./link.js";
import { canReachBoard, NO_WEB_SERIAL } from "./transports.js";

/**
 * @typedef {"board" | "talk" | "program"} Area The part of the page that a job belongs to.
 * @typedef {{area: Area, waits: boolean, isStopped: boolean, isDropped: boolean}} Ticket
 */

const NOT_CONNECTED = "Not connected.";
const status = byId("board-status");
const button = buttonById("connect");

export class Connection {
  /** @type {Link | null} */
  link = null;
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
    if (!canReachBoard) tell(status, NO_WEB_SERIAL, true);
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
   * @param {(link: Link) => Promise<unknown>} job
   */
  perform(area, job, { waits = false } = {}) {
    if (!(waits && this.isBusyWith(area))) this.stop();
    const ticket = { area, waits, isStopped: false, isDropped: false };
    this.#tickets.add(ticket);
    this.onBusy(area);
    const outcome = this.#queue.then(async () => {
      const hasEnded = await this.#run(job, ticket);
      this.#tickets.delete(ticket);
      if (!this.#tickets.size) this.onBusy(null);
      return hasEnded;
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
    tell(status, "Saying hello to the board…");
    const info = await identify(link);
    if (info) this.meet(info);
    else this.say("Connected. The board is running another program. Talk stops it, without erasing it.");
    return info;
  }

  /** @param {import("./protocol.js").Info} info */
  meet(info) {
    this.say(`Connected to ${isEmulated ? "an emulated" : "a"} micro:bit with the ${info.model} model.`);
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
    this.#queue = this.#queue.then(async () => {
      await this.link?.close();
      this.#setLink(null, NOT_CONNECTED);
    });
  }

  /** @type {(job: (link: Link) => Promise<unknown>, ticket: Ticket) => Promise<boolean>} */
  async #run(job, ticket) {
    if (ticket.isDropped) return false;
    const own = byId(`${ticket.area}-status`);
    try {
      if (!this.link && !ticket.isStopped) {
        tell(own, "Connecting…");
        const link = await Link.open((why) => this.#setLink(null, why, true), this.onLeds);
        this.#setLink(link, "Connected.");
      }
      if (!this.link || ticket.isStopped) throw new Stopped();
      this.link.forgetStop();
      this.link.control("busy");
      await job(this.link);
      return true;
    } catch (error) {
      if (error instanceof Stopped) {
        tell(own, own !== status ? "Stopped." : this.link ? "Connected." : NOT_CONNECTED);
        return false;
      }
      if (!(error instanceof Problem)) reportError(error);
      tell(own, error instanceof Problem ? error.message : `The page has a fault (${error}). Reload it.`, true);
      if (own.firstChild) this.#complaints.add(own.firstChild);
      // What waits behind it would fail in the same way, or answer a line that was never heard.
      for (const other of this.#tickets) other.isDropped = other.waits && !ticket.isStopped;
      return false;
    } finally {
      this.link?.control("idle");
    }
  }

  /** @type {(link: Link | null, message: string, isProblem?: boolean) => void} */
  #setLink(link, message, isProblem = false) {
    this.link = link;
    button.textContent = link ? "Disconnect" : "Connect";
    button.classList.toggle("primary", !link);
    byId("board-bar").classList.toggle("connected", Boolean(link));
    if (isProblem) tell(status, message, true);
    else this.say(message);
  }
}
