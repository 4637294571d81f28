// The page's side of offline.js: having a copy kept, and changing to a new version.

import { ownName } from "../own-name.js";
import { site } from "../site.js";
import { keepDownloads } from "../trainer/download.js";
import { language } from "../words.js";

// With a bridge, the page's host is this computer. A host on plain HTTP has no service workers.
const workers = site.bridge || !site.hasLibraries ? undefined : navigator.serviceWorker;
const registering = workers?.register(new URL("../offline.js", import.meta.url)).catch(() => undefined);
if (site.bridge) globalThis.caches?.delete(ownName("trainer")).catch(() => {}); // release 0.4.0 kept one even so

/** @param {(swap: () => void) => void} offer Is called when a new version is whole, and waiting. */
export async function watchForNewVersion(offer) {
  if (!workers) return;
  workers.oncontrollerchange = async () => {
    const { version } = await (await fetch(new URL("../bitflow.json", import.meta.url))).json();
    if (version !== site.version) location.reload(); // or old scripts would run with new files
  };
  const registration = await registering;
  if (!registration) return;
  const look = () => {
    if (registration.waiting && registration.active) offer(() => registration.waiting?.postMessage("swap"));
  };
  const watch = () => registration.installing?.addEventListener("statechange", look);
  registration.onupdatefound = watch;
  watch();
  look();
  registration.waiting?.postMessage("swap if this is the only tab"); // it has only just opened, so nothing is lost
}

/** Fetches whatever training and flashing need. Gives whether all that now works with no network. */
export async function keepWhole() {
  try {
    const registration = await registering;
    await leaves(registration?.installing, "installing");
    if (!workers || !(registration?.active || registration?.waiting)) return false;
    await leaves((await workers.ready).active, "activating");
    if (!workers.controller) return false;
    const { downloads, keptOffline, onDemand } = site.trainer;
    const ownDictionary = Object.entries(onDemand).filter(([name]) => name.includes(`-${language}.`));
    await keepDownloads({ ...downloads, ...keptOffline, ...Object.fromEntries(ownDictionary) });
    for (const { file } of site.models) await fetch(file); // the service worker checks and keeps each
    return document.body.toggleAttribute("data-works-offline", true);
  } catch {
    return false;
  }
}

/** @type {(worker: ServiceWorker | null | undefined, state: string) => Promise<unknown> | false} */
const leaves = (worker, state) =>
  worker?.state === state && new Promise((resolve) => worker.addEventListener("statechange", resolve, { once: true }));
