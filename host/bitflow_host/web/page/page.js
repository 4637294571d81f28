import { arrive } from "./arrival.js";
import { Connection, tell } from "./connection.js";
import { byId, element, inputById } from "./dom.js";
import { show, startNavigation } from "./navigation.js";
import { ProgramPanel } from "./program-panel.js";
import { site } from "./site.js";
import { TalkPanel } from "./talk-panel.js";
import { NO_WEB_SERIAL } from "./transports.js";

byId("not-started").remove();
const desk = await arrive();

const download = ({ name, file }) => element("a", { className: "download", href: file, download: file }, name);
byId("downloads").append(...site.models.map(download));
const connection = new Connection(site.bridge);
const talk = new TalkPanel(connection, site.models);
new ProgramPanel(connection, site, (link, info) => talk.meet(link, info));
byId("talk-stop").onclick = byId("program-stop").onclick = () => connection.stop();
if (!site.bridge && !navigator.serial) tell("board", NO_WEB_SERIAL, true);

if (site.trainer) {
  const views = Object.fromEntries(["text", "train", "try", "carry"].map((name) => [name, byId(`${name}-view`)]));
  const currentProgram = () => ({ name: "My program", text: inputById("program").value });
  (await import("./trainer/main.js")).mount({ site, desk, views, show, currentProgram });
}
byId("make-links").hidden = !site.trainer;
byId("app").hidden = false;
startNavigation(site.bridge ? "talk" : site.trainer ? "text" : "setup");
