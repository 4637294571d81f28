// A board over WebUSB, through the Micro:bit Educational Foundation's library. This way can flash it, too.

import { Problem } from "../problems.js";
import { t } from "../words.js";
import { BUSY, UNPLUGGED } from "./advice.js";
import { fromArray, toArray } from "./bytes.js";
import { chooseDevice, MICROBIT } from "./chooser.js";

const [SERIAL_READ, SERIAL_WRITE] = [0x83, 0x84]; // commands of DAPLink, the firmware in the board's USB chip
const PACKET_BYTES = 62;
const MOST_PACKETS = 16;

/** @type {import("./transports.js").Way} */
export async function openUsb({ onBytes, onLost }) {
  const [{ createUSBConnection }, allowed] = await Promise.all([import("../libraries/microbit.js"), allowBoard()]);
  const usb = createUSBConnection({
    deviceSelectionMode: "UseAnyAllowed",
    pauseOnHidden: false,
    logging: { event() {}, error() {}, log() {} },
  });
  usb.setRequestDeviceExclusionFilters(allowed.others);
  let writing = Promise.resolve();
  const close = async () => {
    await writing;
    await usb.disconnect();
    usb.dispose();
  };
  try {
    await usb.initialize();
    await usb.connect();
    if (usb.getBoardVersion() === "V1") throw new Problem(t("That is a micro:bit V1. BitFlow needs a V2."));
  } catch (error) {
    await close();
    throw explained(error);
  }

  carryBytes(/** @type {any} */ (usb).device.serial);
  const lose = () => onLost(UNPLUGGED);
  usb.addEventListener("serialdata", ({ data }) => onBytes(data));
  usb.addEventListener("status", ({ status }) => status !== "Connected" && lose());
  usb.addEventListener("backgrounderror", lose);
  /** @param {() => Promise<void>} step The library would interleave two long writes. */
  const inTurn = (step) => {
    writing = writing.then(step).catch(lose);
  };
  return {
    close,
    write: (bytes) => inTurn(() => usb.serialWrite(bytes)),
    control: (action) => action === "halt" && inTurn(() => usb.softwareReset()),
    async flash(hex, onProgress) {
      await writing;
      // In full, as a drag onto the drive would be: the chip is erased, and the USB chip checks the hex.
      await usb
        .flash(async () => hex, { partial: false, progress: (_, share) => share !== undefined && onProgress(share) })
        .catch(() => {
          lose();
          throw new Problem(t("The model did not all reach the board. Check its cable, and put the model on again."));
        });
    },
  };
}

/** Shows the browser's list, unless just one board is plugged in that the page may already use. */
async function allowBoard() {
  const known = (await navigator.usb.getDevices()).filter(({ vendorId }) => vendorId === MICROBIT.vendorId);
  const showList = () => navigator.usb.requestDevice({ filters: [MICROBIT] });
  const chosen = known.length === 1 ? known[0] : await chooseDevice(showList, "WebUsbAskForUrls");
  const others = known.filter((other) => other !== chosen);
  return { others: others.map(({ serialNumber }) => ({ ...MICROBIT, serialNumber: serialNumber ?? undefined })) };
}

/**
 * The library reads and writes each USB packet as UTF-8 by itself, which spoils any character that spans two. It has
 * no setting for that, so this replaces those two steps. It also empties the chip's small buffer at each poll.
 * @param {any} serial
 */
function carryBytes(serial) {
  serial.write = (/** @type {string} */ bytes) =>
    serial.dap.send(SERIAL_WRITE, Uint8Array.of(bytes.length, ...toArray(bytes)));
  serial.read = async () => {
    let bytes = "";
    for (let packets = 0; packets < MOST_PACKETS && bytes.length === packets * PACKET_BYTES; packets++) {
      const answer = await serial.dap.send(SERIAL_READ);
      bytes += fromArray(new Uint8Array(answer.buffer, 2, answer.getUint8(1)));
    }
    return bytes || undefined;
  };
}

/** @param {any} error */
function explained(error) {
  if (error instanceof Problem) return error;
  if (error.code === "device-in-use") return new Problem(BUSY);
  if (error.code === "device-disconnected") return new Problem(UNPLUGGED);
  if (error.code === "firmware-update-required") {
    return new Problem(t("The firmware in this board's USB chip is too old. Update it at microbit.org/firmware."));
  }
  return new Problem(
    t("The page cannot use the board ({cause}). Plug it in again, or download the hex and drag it onto the board.", {
      cause: error.message,
    }),
  );
}
