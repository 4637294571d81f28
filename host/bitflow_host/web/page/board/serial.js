// A board over Web Serial.

import { Problem } from "../problems.js";
import { site } from "../site.js";
import { BUSY, UNPLUGGED } from "./advice.js";
import { fromArray, toArray } from "./bytes.js";
import { chooseDevice, MICROBIT } from "./chooser.js";

/** @type {import("./transports.js").Way} */
export async function openSerial({ onBytes, onLost }) {
  const filters = [{ usbVendorId: MICROBIT.vendorId, usbProductId: MICROBIT.productId }];
  const port = await chooseDevice(() => navigator.serial.requestPort({ filters }), "SerialAskForUrls");
  await port.open({ baudRate: site.limits.baudRate, bufferSize: 65536 }).catch(() => {
    throw new Problem(BUSY);
  });
  if (!port.writable) throw new Problem(UNPLUGGED);

  const writer = port.writable.getWriter();
  /** @type {ReadableStreamDefaultReader<Uint8Array> | undefined} */
  let reader;
  let isClosing = false;

  async function readUntilClosed() {
    // After an overrun or a framing error, `readable` is a new stream. Once the cable is pulled, it is null.
    while (port.readable && !isClosing) {
      reader = port.readable.getReader();
      try {
        for (let read = await reader.read(); !read.done; read = await reader.read()) onBytes(fromArray(read.value));
      } catch {
        // The protocol notices the bytes that were lost.
      }
      reader.releaseLock();
    }
    if (!isClosing) onLost(UNPLUGGED);
  }
  const reading = readUntilClosed();

  return {
    control(action) {
      // The board's USB chip resets it on a break.
      if (action === "halt") Promise.allSettled([true, false].map((isOn) => port.setSignals({ break: isOn })));
    },
    write: (bytes) => writer.write(toArray(bytes)).catch(() => onLost(UNPLUGGED)),
    async close() {
      isClosing = true;
      await Promise.allSettled([reader?.cancel(), writer.abort(), reading]); // on a lost port, these fail
      writer.releaseLock();
      await Promise.allSettled([port.close()]);
    },
  };
}
