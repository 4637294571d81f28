// Whose work the page shows: going on, starting afresh, and clearing everything.

import { Desk } from "./desk.js";
import { byId, confirmed, dayAndTime, element } from "./dom.js";
import { migrate, removeOldEntries } from "./migration.js";
import { clearDesks, listDesks } from "./storage.js";

const OWN_DESK = "bitflow.desk"; // in session storage, which is the tab's own
const CLEAR =
  "Clear every program, conversation, text and model that anyone has kept in this browser? It cannot be undone. " +
  "Files that were downloaded stay, and so does the program on a real micro:bit.";

const otherTabs = new BroadcastChannel("bitflow.cleared");
/** @type {(() => unknown)[]} */
const beforeLeaving = [];

/** @param {() => unknown} tidy Runs in every tab when everything is cleared. */
export const onClear = (tidy) => beforeLeaving.push(tidy);

/** Gives this tab's desk, having asked which if there is earlier work. */
export async function arrive() {
  for (const id of ["clear", "arrival-clear"]) byId(id).onclick = clearEverything;
  otherTabs.onmessage = () => leave();
  const desk = await chooseDesk();
  beforeLeaving.unshift(() => desk.close());
  try {
    sessionStorage.setItem(OWN_DESK, desk.id);
  } catch {
    // The desk says that storage is forbidden, when there is something to lose.
  }
  return desk;
}

async function chooseDesk() {
  const unmoved = await migrate();
  if (unmoved) return (await ask([{ id: "old", changed: 0 }])) ? Desk.fresh(unmoved) : Desk.fresh();
  try {
    const own = sessionStorage.getItem(OWN_DESK);
    const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    if (own && visit?.type === "reload") return await Desk.reopen(own);
    const desks = (await listDesks()).sort((a, b) => Number(b.id === own) - Number(a.id === own));
    const id = desks.length ? await ask(desks) : null;
    return id ? await Desk.open(id) : Desk.fresh();
  } catch {
    return Desk.fresh();
  }
}

/**
 * Shows when each desk was used, and nothing that is on it.
 * @param {{id: string, changed: number}[]} desks
 * @returns {Promise<string | null>}
 */
async function ask([first, ...others]) {
  byId("arrival-when").textContent = first.changed ? `from ${dayAndTime(first.changed)}` : "";
  byId("arrival-others").hidden = !others.length;
  byId("arrival").hidden = false;
  byId("arrival").focus();
  const choice = await new Promise((resolve) => {
    byId("go-on").onclick = () => resolve(first.id);
    byId("afresh").onclick = () => resolve(null);
    byId("arrival-list").replaceChildren(
      ...others.map(({ id, changed }) => element("button", { onclick: () => resolve(id) }, dayAndTime(changed))),
    );
  });
  byId("arrival").hidden = true;
  return choice;
}

async function clearEverything() {
  if (!(await confirmed(CLEAR, "Clear everything"))) return;
  otherTabs.postMessage(null);
  await leave();
}

async function leave() {
  await Promise.allSettled(beforeLeaving.map(async (tidy) => tidy()));
  removeOldEntries();
  await Promise.allSettled([clearDesks()]); // in each tab, as one may have stored something before it heard
  location.reload();
}
