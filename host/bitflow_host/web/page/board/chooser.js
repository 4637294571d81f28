// The browser's list of devices. It reports a school's block just as it reports Cancel, only sooner.

import { Problem } from "../problems.js";
import { t } from "../words.js";

const QUICKEST_CANCEL_MS = 300;

export const MICROBIT = { vendorId: 0x0d28, productId: 0x0204 };

export class Blocked extends Problem {
  /** @param {string[]} policies */
  constructor(policies) {
    super(
      t(
        "This browser blocks the page from connecting to a board. Ask whoever manages this computer to add {site} " +
          "to {policies}. You can still download a hex and drag it onto the board.",
        { site: location.origin, policies },
      ),
    );
    this.policies = policies;
  }
}

/**
 * @template Device
 * @param {() => Promise<Device>} showList
 * @param {string} policy The one in Chrome and Edge that lets a site show this list.
 */
export async function chooseDevice(showList, policy) {
  const start = performance.now();
  try {
    return await showList();
  } catch (error) {
    if (/** @type {Error} */ (error).name !== "NotFoundError") {
      if (self !== top) throw new Problem(t("The page is inside another. Open it in a tab of its own."));
      if (navigator.userActivation?.isActive === false) throw new Problem(t("Press Connect, then try again."));
      throw new Blocked([policy]);
    }
    if (performance.now() - start < QUICKEST_CANCEL_MS) throw new Blocked([policy]);
    throw new Problem(
      t(
        "No board was chosen. If the list was empty, try another USB cable: some only charge. If there was no " +
          "list, ask whoever manages this computer to add {site} to {policy}.",
        { site: location.origin, policy },
      ),
    );
  }
}
