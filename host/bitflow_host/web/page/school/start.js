// What a school needs beside the lesson: the menu of languages, the check of a computer, and news of a new version.

import { addStyles, byId, element } from "../dom.js";
import { site } from "../site.js";
import { changeLanguage, language, t } from "../words.js";
import { isTooOld, TOO_OLD } from "./browser.js";
import { checkComputer } from "./check.js";
import { watchForNewVersion } from "./offline-copy.js";

addStyles(new URL("school.css", import.meta.url));
/** @param {(string | Node)[]} words */
const announce = (...words) => document.body.prepend(element("aside", { className: "note announcement" }, ...words));

// Before anyone has chosen a desk, since changing version then costs nothing.
if (isTooOld) announce(TOO_OLD);
let isOffered = false;
watchForNewVersion((onclick) => {
  if (isOffered) return;
  isOffered = true;
  announce(t("A new version of this page is ready."), element("button", { id: "update", onclick }, t("Reload")));
});

/** @param {import("../board/connection.js").Connection} connection */
export function startSchool(connection) {
  const menu = element("select", { id: "language", ariaLabel: t("Language") });
  for (const { code, name } of site.languages) menu.append(element("option", { value: code, lang: code }, name));
  menu.value = language;
  menu.onchange = () => changeLanguage(menu.value);
  const isByModel = site.languages.some(({ code, isModelTranslated }) => code === language && isModelTranslated);
  const onclick = () => checkComputer(connection);
  byId("school-tools").append(
    element("button", { id: "check", type: "button", className: "quiet", onclick }, t("Check this computer")),
    menu,
    ...(isByModel ? [element("p", { id: "translated" }, t("Translated by an AI model."))] : []),
  );
}
