// Whose work the page shows: going on, starting afresh, handing over to the next pupil, and clearing everything.

import { Desk } from "./desk.js";
import { byId, confirmed, dayAndTime, element, inputById } from "./dom.js";
import { migrate, removeOldEntries } from "./migration.js";
import { distinctName } from "./names.js";
import { ownName } from "./own-name.js";
import { clearDesks, listDesks, writeDesk } from "./storage.js";
import { t } from "./words.js";

/** @typedef {{id: string, changed: number, name?: string}} Listed */

const OWN_DESK = ownName("desk"); // in session storage, which is the tab's own

const otherTabs = new BroadcastChannel(ownName("cleared"));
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
  rememberInTab(desk.id);
  showName(desk);
  byId("next-pupil").onclick = () => handOver(desk);
  byId("copy-seen").onclick = () => byId("copy-made").toggleAttribute("hidden");
  return desk;
}

/** @param {string} id */
function rememberInTab(id) {
  try {
    sessionStorage.setItem(OWN_DESK, id);
  } catch {
    // The desk says that storage is forbidden, when there is something to lose.
  }
}

async function chooseDesk() {
  const unmoved = await migrate();
  if (unmoved) {
    const old = await ask([{ id: "old", changed: 0, name: t("Earlier work") }]);
    return old ? Desk.fresh(old.name, unmoved) : freshDesk([]);
  }
  /** @type {Required<Listed>[]} */
  let desks = [];
  try {
    const own = sessionStorage.getItem(OWN_DESK);
    const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    desks = (await namedDesks()).sort((a, b) => Number(b.id === own) - Number(a.id === own));
    if (own && visit?.type === "reload") return desks[0]?.id === own ? await Desk.reopen(own) : freshDesk(desks);
    const chosen = desks.length ? await ask(desks) : null;
    if (!chosen) return freshDesk(desks);
    const desk = await Desk.open(chosen.id, distinctName(chosen.name, desks));
    if (desk.id !== chosen.id) {
      const words = t("“{name}” is open in another tab, so this tab has a copy called “{copy}”.", {
        name: chosen.name,
        copy: desk.name,
      });
      announce(words);
    }
    return desk;
  } catch {
    if (desks.length)
      announce(t("Your work could not be opened, but it is still kept. Press Next pupil to try again."));
    return freshDesk(desks);
  }
}

/** @param {string} words */
function announce(words) {
  byId("copy-words").textContent = words;
  byId("copy-made").hidden = false;
}

/** @param {Listed[]} others */
function freshDesk(others) {
  const typed = inputById("arrival-name").value.trim();
  if (!typed) return Desk.fresh(numberedName(others));
  const desk = Desk.fresh(distinctName(typed, others));
  desk.set("name", desk.name); // or a reload would forget it
  return desk;
}

/** @param {Listed[]} others */
function numberedName(others) {
  for (let number = 1; ; number++) {
    const name = t("Desk {number}", { number });
    if (!others.some((other) => other.name === name)) return name;
  }
}

/** Every desk, the newest first. One with no name, as in release 0.4.0, or with an older one's, is given its own. */
async function namedDesks() {
  /** @type {Listed[]} */
  const stored = await listDesks();
  /** @type {Required<Listed>[]} */
  const named = [];
  for (const desk of stored.toReversed()) {
    const name = desk.name ? distinctName(desk.name, named) : numberedName([...stored, ...named]);
    // A full disk must not hide the desks.
    if (name !== desk.name) await writeDesk(desk.id, [["name", name]], desk.changed).catch(() => {});
    named.unshift({ ...desk, name });
  }
  return named;
}

/**
 * Shows each desk's name and when it was used, and nothing that is on it.
 * @param {Required<Listed>[]} desks
 * @returns {Promise<Required<Listed> | null>}
 */
async function ask(desks) {
  byId("arrival").hidden = false;
  byId("arrival").focus();
  const choice = await new Promise((resolve) => {
    const buttons = desks.map((desk) =>
      element(
        "button",
        { type: "button", onclick: () => resolve(desk) },
        element("bdi", {}, desk.name),
        " ",
        element("span", { className: "small" }, desk.changed ? dayAndTime(desk.changed) : ""),
      ),
    );
    buttons[0].id = "go-on";
    byId("arrival-list").replaceChildren(...buttons);
    byId("arrival-form").onsubmit = (event) => {
      event.preventDefault();
      resolve(null);
    };
  });
  byId("arrival").hidden = true;
  byId("arrival-list").replaceChildren();
  return choice;
}

/** @param {Desk} desk */
function showName(desk) {
  const field = inputById("desk-name");
  field.value = desk.name;
  field.onfocus = () => field.select();
  field.oninput = () => field.value.trim() && desk.set("name", field.value.trim());
  field.onblur = () => {
    field.value = desk.name;
  };
}

/** @param {Desk} desk */
async function handOver(desk) {
  const warning = t("This browser is not keeping your work. Hand over, and lose what you have not saved to a file?");
  if (!(await desk.isKept()) && !(await confirmed(warning, t("Hand over")))) return;
  rememberInTab("");
  history.replaceState(null, "", location.pathname + location.search);
  location.reload();
}

async function clearEverything() {
  const question = t(
    "Clear every program, conversation, text and model that anyone has kept in this browser? It cannot be undone. " +
      "Files that were downloaded stay, and so does the program on a real micro:bit.",
  );
  if (!(await confirmed(question, t("Clear everything")))) return;
  otherTabs.postMessage(null);
  await leave();
}

async function leave() {
  await Promise.allSettled(beforeLeaving.map(async (tidy) => tidy()));
  removeOldEntries();
  await Promise.allSettled([clearDesks()]); // in each tab, as one may have stored something before it heard
  location.reload();
}
