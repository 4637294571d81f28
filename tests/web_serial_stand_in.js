// A navigator.serial with the standard's locks and errors. web_browser.py supplies exchangeWithBoard.
(() => {
  const timers = new Map();
  let now = 0;
  let nextTimer = -1;
  // The page's waits for a board count board time, so that a busy test machine cannot make it give up.
  const real = { setTimeout: setTimeout.bind(window), clearTimeout: clearTimeout.bind(window) };
  window.setTimeout = (callback, milliseconds) => {
    if (!new Error().stack.includes("afterRealTime")) return real.setTimeout(callback, milliseconds);
    timers.set(nextTimer, { callback, due: now + milliseconds });
    return nextTimer--;
  };
  window.clearTimeout = (id) => timers.delete(id) || real.clearTimeout(id);

  class Port {
    readable = null;
    writable = null;
    #writes = [];
    #incoming;
    #isOpen = false;

    async open({ baudRate }) {
      if (this.#isOpen) throw new DOMException("The port is already open.", "InvalidStateError");
      if (baudRate !== 115200) throw new Error("The board would hear only noise.");
      this.#isOpen = true;
      this.#newReadable();
      this.writable = new WritableStream({ write: (chunk) => void this.#writes.push([...chunk]) });
      this.#pump(this.writable);
    }

    async close() {
      if (this.readable?.locked || this.writable?.locked) throw new TypeError("Cannot cancel a locked stream.");
      this.readable = this.writable = null;
      this.#isOpen = false;
    }

    async setSignals(signals) {
      if (signals.break) await resetBoard();
    }

    /** An error that the port survives. */
    overrun() {
      this.#incoming.error(new DOMException("A buffer overrun has been detected.", "BufferOverrunError"));
      this.#newReadable();
    }

    receive(text) {
      this.#incoming.enqueue(new TextEncoder().encode(text));
    }

    #newReadable() {
      this.readable = new ReadableStream({
        start: (controller) => {
          this.#incoming = controller;
        },
        cancel: () => {
          this.#incoming = null;
        },
      });
    }

    async #pump(writable) {
      while (this.writable === writable) {
        // The board need not run while the page expects nothing of it.
        if (!timers.size && !this.#writes.length && document.getElementById("program-stop").disabled) {
          await new Promise(requestAnimationFrame);
          continue;
        }
        const turn = await exchangeWithBoard(this.#writes.splice(0));
        if (!turn) {
          this.readable = this.writable = null;
          return this.#incoming.error(new DOMException("The device has been lost.", "NetworkError"));
        }
        // USB packets end anywhere.
        for (let at = 0; at < turn.bytes.length; at += 7)
          this.#incoming?.enqueue(Uint8Array.from(turn.bytes.slice(at, at + 7)));
        if (!turn.milliseconds) await new Promise(requestAnimationFrame);
        now += turn.milliseconds;
        for (const [id, { callback, due }] of timers) if (due <= now && timers.delete(id)) callback();
      }
    }
  }

  delete Navigator.prototype.usb;
  window.standInPort = new Port();
  async function requestPort({ filters }) {
    if (!navigator.userActivation.isActive) throw new DOMException("Must be handling a user gesture.", "SecurityError");
    if (!filters.some(({ usbVendorId }) => usbVendorId === 0x0d28)) throw new DOMException("No port.", "NotFoundError");
    return standInPort;
  }
  Object.defineProperty(navigator, "serial", {
    value: Object.assign(new EventTarget(), { requestPort }),
    configurable: true,
  });
})();
