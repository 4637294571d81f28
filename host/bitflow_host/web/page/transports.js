// Two ways to move bytes. Each takes onBytes(Uint8Array) and onLost(message), and gives
// { write(Uint8Array), close(), setPace("idle" | "busy" | "timed"), isEmulated }.

import { Problem } from "./problems.js";

const MICROBIT = { usbVendorId: 0x0d28, usbProductId: 0x0204 };
const UNPLUGGED = "The board was unplugged. Check its cable, then connect again.";
const NO_BRIDGE = "The page has lost `bitflow web`. Start it again, then connect again.";
const OPENING_MS = 10_000;

export const NO_WEB_SERIAL =
  "This browser cannot reach a board from here. Use Chrome or Edge on a laptop, at an address that starts " +
  "with https. For other browsers, install BitFlow and run `bitflow web`.";

export async function openWebSerial(onBytes, onLost) {
  if (!navigator.serial) throw new Problem(NO_WEB_SERIAL);
  const port = await navigator.serial.requestPort({ filters: [MICROBIT] }).catch((error) => {
    throw new Problem(
      error.name === "NotFoundError"
        ? "No board was chosen. If the list was empty, try another USB cable: some only charge."
        : "The browser does not let this page use serial ports. Open the page in a tab of its own, " +
            "or ask whoever manages this computer to allow them.",
    );
  });
  await port.open({ baudRate: 115200, bufferSize: 65536 }).catch(() => {
    throw new Problem("The board is busy. Close other tabs and programs that use it, then connect again.");
  });

  const writer = port.writable.getWriter();
  let reader;
  let isClosing = false;

  async function readUntilClosed() {
    // After an overrun or a framing error, `readable` is a new stream. Once the cable is pulled, it is null.
    while (port.readable && !isClosing) {
      reader = port.readable.getReader();
      try {
        for (let chunk; !(chunk = await reader.read()).done;) onBytes(chunk.value);
      } catch {
        // The protocol notices the bytes that were lost.
      }
      reader.releaseLock();
    }
    if (!isClosing) onLost(UNPLUGGED);
  }
  const reading = readUntilClosed();

  return {
    isEmulated: false,
    setPace() {},
    write: (data) => writer.write(data).catch(() => onLost(UNPLUGGED)),
    async close() {
      isClosing = true;
      await Promise.allSettled([reader.cancel(), writer.abort(), reading]); // on a lost port, these fail
      writer.releaseLock();
      await Promise.allSettled([port.close()]);
    },
  };
}

export function openBridge(onBytes, onLost, isEmulated) {
  const socket = new WebSocket(new URL("bridge", location.href).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  const transport = {
    isEmulated,
    setPace: (pace) => socket.readyState === WebSocket.OPEN && socket.send(pace),
    write: (data) => socket.send(data),
    close: () => socket.close(),
  };
  return new Promise((resolve, reject) => {
    let fail = (message) => reject(new Problem(message));
    const timer = setTimeout(transport.close, OPENING_MS);
    socket.onclose = () => fail(NO_BRIDGE);
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string") return onBytes(new Uint8Array(data));
      const { error } = JSON.parse(data);
      if (error) return fail(error);
      clearTimeout(timer);
      fail = onLost;
      resolve(transport);
    };
  });
}
