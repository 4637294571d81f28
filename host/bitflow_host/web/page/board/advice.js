// The next step after something goes wrong. An emulated board has no cable, drive or button on its back.

import { isEmulated } from "../site.js";
import { t } from "../words.js";

export const RESET = isEmulated
  ? t("Press Reset, under Code, and try again.")
  : t("Check its cable, press the reset button on its back, and try again.");
export const OTHER_READERS = t("Close any MakeCode or Python editor tab, and any other program that uses the board.");
export const LOST_BYTES = isEmulated ? t("Try again.") : `${OTHER_READERS} ${t("Or try another cable.")}`;
export const FLASH = isEmulated ? t("Choose a model under Set up.") : t("Put a model on it again, under Set up.");
export const UNPLUGGED = t("The board was unplugged. Check its cable, then connect again.");
export const BUSY = t("The board is busy. Close other tabs and programs that use it, then connect again.");
export const NO_BRIDGE = t("The page has lost `bitflow web`. Start it again, then try again.");
