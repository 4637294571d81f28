// A navigator.usb with a micro:bit's USB chip behind it, which speaks the CMSIS-DAP and DAPLink commands that
// @microbit/microbit-connection sends. Its serial side is web_serial_stand_in.js, and web_browser.py supplies flashBoard.
(() => {
  const [DHCSR, AIRCR, IS_HALTED, RESET_REQUEST] = [0xe000edf0, 0xe000ed0c, 1 << 17, 1 << 2];
  const [ADDRESS_REGISTER, DATA_REGISTER] = [0x04, 0x0c];
  const word = (value) => [...new Uint8Array(Uint32Array.of(value).buffer)];

  class Chip {
    vendorId = 0x0d28;
    productId = 0x0204;
    serialNumber = "9904".padEnd(48, "0");
    opened = false;
    configuration = { interfaces: [{ interfaceNumber: 4, alternates: [{ interfaceClass: 0xff, endpoints: [] }] }] };
    isClaimedElsewhere = false;
    packetsBeforeUnplugging = Infinity;
    #answers = [];
    #received = [];
    #takenByTheSerialPort = 64; // the chip fills that port's buffer first, though nobody reads it
    #baudRate = 9600;
    #address = 0;
    #isHalted = false;
    #hex = [];
    #writer;

    async open() {
      this.opened = true;
      if (this.#writer) return;
      await standInPort.open({ baudRate: 115200 });
      this.#writer = standInPort.writable.getWriter();
      const write = (bytes) => {
        for (const byte of bytes) if (this.#takenByTheSerialPort-- <= 0) this.#received.push(byte);
      };
      standInPort.readable.pipeTo(new WritableStream({ write }));
    }

    async close() {
      this.opened = false;
    }

    async selectConfiguration() {}

    async claimInterface() {
      if (this.isClaimedElsewhere) throw new DOMException("Unable to claim interface.", "NetworkError");
    }

    async controlTransferOut(_, packet) {
      if (this.packetsBeforeUnplugging-- <= 0) throw new DOMException("The device was disconnected.", "NotFoundError");
      if (!this.opened) throw new DOMException("The device must be opened first.", "InvalidStateError");
      const answer = new Uint8Array(64);
      answer.set([packet[0], ...(await this.#obey(packet))]);
      this.#answers.push(answer);
    }

    async controlTransferIn() {
      return { status: "ok", data: new DataView(this.#answers.shift().buffer) };
    }

    async #obey(packet) {
      const counted = packet.slice(2, 2 + packet[1]);
      switch (packet[0]) {
        case 0x02: // connect
          return [1];
        case 0x05:
          return this.#transfer(packet);
        case 0x06: // a block for memory
          return [packet[2], packet[3], 1];
        case 0x80:
          return [48, ...new TextEncoder().encode(this.serialNumber)];
        case 0x81:
          return word(this.#baudRate);
        case 0x82:
          this.#baudRate = new DataView(packet.buffer).getUint32(1, true);
          return [0];
        case 0x83: {
          const bytes = this.#baudRate === 115200 ? this.#received.splice(0, 62) : [];
          return [bytes.length, ...bytes];
        }
        case 0x84:
          if (packet[1] > 62) throw new Error("The packet is too long.");
          this.#writer.write(counted);
          return [1];
        case 0x8a: // start flashing
          this.#hex = [];
          return [0];
        case 0x8c:
          this.#hex.push(String.fromCharCode(...counted));
          return [0];
        case 0x8b:
          this.#isHalted = false;
          await flashBoard(this.#hex.join(""));
          return [0];
        default:
          return [0];
      }
    }

    /** Reads and writes of debug registers. Every other word reads as all ones, which means "ready" and "done". */
    async #transfer(packet) {
      const read = [];
      for (let at = 3; at < 3 + 5 * packet[2]; at += 5) {
        const [isMemory, isRead, register] = [packet[at] & 1, packet[at] & 2, packet[at] & 0x0c];
        const value = new DataView(packet.buffer).getUint32(at + 1, true);
        const address = isMemory && register === DATA_REGISTER ? this.#address : undefined;
        if (isRead) read.push(...word(address === DHCSR ? this.#isHalted * IS_HALTED : ~0));
        else if (isMemory && register === ADDRESS_REGISTER) this.#address = value;
        else if (address === DHCSR) this.#isHalted = Boolean(value & 2);
        else if (address === AIRCR && value & RESET_REQUEST) await resetBoard();
      }
      return [packet[2], 1, ...read];
    }
  }

  window.standInChip = new Chip();
  const allowed = [];
  async function requestDevice({ filters }) {
    if (!navigator.userActivation.isActive) throw new DOMException("Must be handling a user gesture.", "SecurityError");
    if (!filters.some(({ vendorId }) => vendorId === 0x0d28)) throw new DOMException("No device.", "NotFoundError");
    allowed[0] = standInChip;
    return standInChip;
  }
  Object.defineProperty(navigator, "usb", {
    value: Object.assign(new EventTarget(), { requestDevice, getDevices: async () => allowed }),
    configurable: true,
  });
})();
