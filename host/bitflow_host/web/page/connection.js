// The page's one board. Jobs take turns with it, and a new job stops the one before.

import { byId } from "./dom.js";
import { Link } from "./link.js";
import { Problem, Stopped } from "./problems.js";
import { openBridge, openWebSerial } from "./transports.js";

export function tell(area, message, isProblem = false) {
  const status = byId(`${area}-status`);
  status.textContent = message;
  status.classList.toggle("problem", isProblem);
}

export class Connection {
  link = null;
  area = null; // the part of the page whose job is running
  #openTransport;
  #queue = Promise.resolve();
  #latestJob = null;

  constructor(bridge) {
    this.#openTransport = bridge ? (...listeners) => openBridge(...listeners, bridge === "emulator") : openWebSerial;
  }

  /** Runs job(link), connecting first if need be. What goes wrong is told in `area`. */
  perform(area, job) {
    const ticket = (this.#latestJob = {});
    this.stop();
    this.#queue = this.#queue.then(() => ticket === this.#latestJob && this.#run(area, job));
  }

  stop() {
    if (this.area) this.link?.stop();
  }

  disconnect() {
    this.#latestJob = null;
    this.stop();
    this.#queue = this.#queue.then(async () => {
      await this.link?.close();
      this.#setLink(null, "Not connected.");
    });
  }

  async #run(area, job) {
    this.#setArea(area);
    try {
      if (!this.link) {
        tell(area, "Connecting…");
        const link = await Link.open(this.#openTransport, (why) => this.#setLink(null, why, true));
        this.#setLink(link, "Connected.");
      }
      this.link.forgetStop();
      this.link.setPace("busy");
      await job(this.link);
    } catch (error) {
      if (error instanceof Stopped) tell(area, "Stopped.");
      else if (error instanceof Problem) tell(area, error.message, true);
      else {
        tell(area, `The page has a fault (${error}). Reload it.`, true);
        reportError(error);
      }
    }
    this.link?.setPace("idle");
    this.#setArea(null);
  }

  #setLink(link, message, isProblem) {
    this.link = link;
    byId("connect").textContent = link ? "Disconnect" : "Connect";
    byId("connect").classList.toggle("primary", !link);
    document.body.classList.toggle("connected", Boolean(link));
    tell("board", message, isProblem);
  }

  #setArea(area) {
    this.area = area;
    for (const [name, field] of [
      ["talk", "prompt"],
      ["program", "run"],
    ]) {
      const stop = byId(`${name}-stop`);
      if (document.activeElement === stop) byId(field).focus(); // a disabled button would drop the focus
      stop.disabled = area !== name;
    }
    byId("transcript").ariaBusy = area === "talk"; // so that a screen reader reads a reply whole
  }
}
