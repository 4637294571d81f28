// Starts the page, and ties its parts together.

import { arrive, onClear } from "./arrival.js";
import { Connection } from "./board/connection.js";
import { CodePanel } from "./code/panel.js";
import { buttonById, byId } from "./dom.js";
import { show, startNavigation } from "./navigation.js";
import { startSchool } from "./school/start.js";
import { showModels } from "./setup.js";
import { isEmulated, site } from "./site.js";
import { TalkPanel } from "./talk/panel.js";
import { mount } from "./trainer/main.js";

const connection = new Connection();
if (isEmulated) onClear(wipeEmulatedBoard);
const editor = site.hasLibraries ? import("./code/editor.js") : import("./code/plain-editor.js");
byId("not-started").hidden = true;
const desk = await arrive();
byId("not-started").hidden = false; // in case the rest fails to load

const talk = new TalkPanel(connection, desk);
const code = new CodePanel(connection, desk, (await editor).makeEditor);
showModels(connection, ({ kind }) => talk.expect(kind));
startSchool(connection);

connection.deskId = desk.id;
connection.keptPrograms = () => code.box.shelf.keptByAnyone();
connection.keepProgram = (bytes) => code.box.shelf.keepFromBoard(bytes);
connection.onModel = (info) => {
  talk.meet(info);
  code.models.info = info;
};
connection.onFlashed = (info) => {
  talk.letGo();
  code.flashed(info);
  // The emulated board can be seen only in Talk and Code. A pupil who has gone elsewhere meanwhile stays there.
  if (isEmulated && ["#setup", "#carry"].includes(location.hash)) show(info ? "talk" : "code");
  if (isEmulated && !info) code.reset();
};
connection.onBusy = (area) => {
  for (const [name, next] of Object.entries({ talk: "prompt", program: "output" })) {
    const stop = buttonById(`${name}-stop`);
    if (document.activeElement === stop && area !== name) byId(next).focus(); // a disabled button would drop the focus
    stop.disabled = area !== name;
  }
  byId("transcript").ariaBusy = String(area === "talk"); // so that a screen reader reads a reply whole
  if (area === "program") talk.letGo();
  code.models.draw();
};
byId("talk-stop").onclick = byId("program-stop").onclick = () => connection.stop();
addEventListener("keydown", ({ key, defaultPrevented }) => {
  // In the program box, Escape is the first half of leaving it.
  const isTaken = defaultPrevented || document.querySelector("dialog[open], #editor:focus-within");
  if (key === "Escape" && !isTaken) connection.stop();
});

code.models.workshop = mount({
  site,
  desk,
  connection,
  show,
  views: Object.fromEntries(["choose", "text", "train", "try", "carry"].map((name) => [name, byId(`${name}-view`)])),
  currentProgram: () => code.box.program,
  setProgram: (program) => code.box.replace(program),
});
byId("no-board").hidden = isEmulated || !site.hasLibraries;
byId("not-started").remove();
byId("app").hidden = false;
startNavigation(site.hasLibraries ? "choose" : site.bridge ? "talk" : "setup");

/** The last pupil's program and conversation are on it too. */
function wipeEmulatedBoard() {
  return connection.perform("board", async (link) => {
    link.control("wipe");
    await link.pause(0.05);
  });
}
