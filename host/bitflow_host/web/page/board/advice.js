// The next step after something goes wrong. An emulated board has no cable, drive or button on its back.

import { isEmulated, site } from "../site.js";

export const RESET = isEmulated
  ? "Press Reset, under Code, and try again."
  : "Check its cable, press the reset button on its back, and try again.";
export const LOST_BYTES = isEmulated ? "Try again." : `${site.otherReaders} Or try another cable.`;
export const FLASH = isEmulated ? "Choose a model under Set up." : "Put a model on it again, under Set up.";
