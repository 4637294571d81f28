import { Connection, tell } from "./connection.js";
import { byId, element } from "./dom.js";
import { ProgramPanel } from "./program-panel.js";
import { TalkPanel } from "./talk-panel.js";
import { NO_WEB_SERIAL } from "./transports.js";

const site = await (await fetch("bitflow.json", { cache: "no-cache" })).json();

const download = ({ name, file, answers }) =>
  element(
    "a",
    { className: "download", href: file, download: file },
    element("strong", {}, `Download ${name}`),
    element("span", {}, answers ? "answers what you say" : "goes on from what you type"),
  );
byId("downloads").append(...site.models.map(download));

const connection = new Connection(site.bridge);
const talk = new TalkPanel(connection, site.models);
new ProgramPanel(connection, site, (link, info) => talk.meet(link, info));

byId("talk-stop").onclick = byId("program-stop").onclick = () => connection.stop();
document.addEventListener("keydown", (event) => event.key === "Escape" && connection.stop());

if (site.bridge === "emulator") {
  byId("connect-help").textContent = "The micro:bit is emulated, so there is nothing to plug in.";
} else if (!site.bridge && !navigator.serial) {
  tell("board", NO_WEB_SERIAL, true);
}
byId("not-started").remove();
byId("steps").inert = false;
