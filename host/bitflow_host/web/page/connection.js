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
  #openTransport;
  #queue = Promise.resolve();
  #latestTicket = {};

  constructor(bridge) {
    this.#openTransport = bridge ? (...listeners) => openBridge(...listeners, bridge === "emulator") : openWebSerial;
  }

  /** Runs job(link), connecting first if need be. What goes wrong is told in `area`, a part of the page. */
  perform(area, job) {
    this.stop();
    const ticket = (this.#latestTicket = { isStopped: false });
    showBusy(area);
    this.#queue = this.#queue.then(async () => {
      await this.#run(area, job, ticket);
      if (ticket === this.#latestTicket) showBusy(null);
    });
  }

  stop() {
    this.#latestTicket.isStopped = true;
    this.link?.stop();
  }

  disconnect() {
    this.stop();
    this.#queue = this.#queue.then(async () => {
      await this.link?.close();
      this.#setLink(null, "Not connected.");
    });
  }

  async #run(area, job, ticket) {
    try {
      if (!this.link && !ticket.isStopped) {
        tell(area, "Connecting…");
        const link = await Link.open(this.#openTransport, (why) => this.#setLink(null, why, true));
        this.#setLink(link, "Connected.");
      }
      if (ticket.isStopped) throw new Stopped();
      this.link.forgetStop();
      this.link.setPace("busy");
      await job(this.link);
    } catch (error) {
      if (error instanceof Stopped) tell(area, area === "board" && this.link ? "Connected." : "Stopped.");
      else if (error instanceof Problem) tell(area, error.message, true);
      else {
        tell(area, `The page has a fault (${error}). Reload it.`, true);
        reportError(error);
      }
    }
    this.link?.setPace("idle");
  }

  #setLink(link, message, isProblem) {
    this.link = link;
    byId("connect").textContent = link ? "Disconnect" : "Connect";
    byId("connect").classList.toggle("primary", !link);
    document.body.classList.toggle("connected", Boolean(link));
    tell("board", message, isProblem);
  }
}

function showBusy(area) {
  for (const [name, field] of Object.entries({ talk: "prompt", program: "run" })) {
    const stop = byId(`${name}-stop`);
    if (document.activeElement === stop) byId(field).focus(); // a disabled button would drop the focus
    stop.disabled = area !== name;
  }
  byId("transcript").ariaBusy = area === "talk"; // so that a screen reader reads a reply whole
}
