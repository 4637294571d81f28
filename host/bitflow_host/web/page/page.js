// Starts the page, and ties its parts together.

import { arrive, onClear } from "./arrival.js";
import { Connection } from "./board/connection.js";
import { CodePanel } from "./code/panel.js";
import { buttonById, byId } from "./dom.js";
import { show, startNavigation } from "./navigation.js";
import { Problem } from "./problems.js";
import { showModels } from "./setup.js";
import { isEmulated, site } from "./site.js";
import { TalkPanel } from "./talk/panel.js";

const connection = new Connection();
if (isEmulated) onClear(wipeEmulatedBoard);
const editor = site.hasLibraries ? import("./code/editor.js") : import("./code/plain-editor.js");
byId("not-started").hidden = true;
const desk = await arrive();
byId("not-started").hidden = false; // in case the rest fails to load

const talk = new TalkPanel(connection, desk);
const code = new CodePanel(connection, desk, (await editor).makeEditor);
showModels(({ kind, file }) => (isEmulated ? useHex(fetchText(file)) : talk.expect(kind)));

connection.onBusy = (area) => {
  for (const [name, next] of Object.entries({ talk: "prompt", program: "output" })) {
    const stop = buttonById(`${name}-stop`);
    if (document.activeElement === stop && area !== name) byId(next).focus(); // a disabled button would drop the focus
    stop.disabled = area !== name;
  }
  byId("transcript").ariaBusy = String(area === "talk"); // so that a screen reader reads a reply whole
  if (area === "program") talk.letGo();
};
byId("talk-stop").onclick = byId("program-stop").onclick = () => connection.stop();
addEventListener("keydown", ({ key, defaultPrevented }) => {
  if (key === "Escape" && !defaultPrevented && !document.querySelector("dialog[open]")) connection.stop();
});

if (site.trainer) {
  (await import("./trainer/main.js")).mount({
    site,
    desk,
    show,
    views: Object.fromEntries(["text", "train", "try", "carry"].map((name) => [name, byId(`${name}-view`)])),
    currentProgram: () => code.box.program,
    setProgram: (/** @type {import("./site.js").Program} */ program) => code.box.replace(program),
    useHex: isEmulated ? useHex : undefined,
  });
}
byId("make-links").hidden = !site.trainer;
byId("not-started").remove();
byId("app").hidden = false;
startNavigation(site.bridge ? "talk" : site.trainer ? "text" : "setup");

/** @param {string} file */
async function fetchText(file) {
  const response = await fetch(file).catch(() => null);
  if (!response?.ok) throw new Problem("The page has lost `bitflow web`. Start it again, then try again.");
  return response.text();
}

/**
 * Flashes the emulated board, and opens the view that suits what it then runs.
 * @param {string | Promise<string>} hex
 */
function useHex(hex) {
  show("talk");
  return connection.perform("board", async (link) => {
    link.control(await hex);
    talk.letGo();
    if (await connection.greet(link)) return;
    show("code");
    code.reset();
  });
}

/** The last pupil's program and conversation are on it too. */
function wipeEmulatedBoard() {
  return connection.perform("board", async (link) => {
    link.control("wipe");
    await link.pause(0.05);
  });
}
