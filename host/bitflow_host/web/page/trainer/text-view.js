// Step 2: the text, in boxes that suit what the pupil chose to make.

import { element, tell } from "../dom.js";
import { t } from "../words.js";
import { Boxes } from "./boxes.js";
import { MAKES, obstacleIn, planFor } from "./makes.js";
import { button, labelled, loadingNotice, small } from "./parts.js";
import { saveProject } from "./project-file.js";
import { earlierWorkButton, takeFiles } from "./project-tools.js";
import { asText, changed, firstGap, hasText } from "./source.js";
import { STARTERS, startFrom } from "./starters.js";
import { tokensCard } from "./tokens-card.js";

/** @typedef {import("./source.js").Source} Source */

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountText(view, workshop) {
  const { project, intake, trainer, show } = workshop;
  /** The controls that use this show only once a kind is chosen. */
  const current = () => /** @type {Source} */ (project.source);
  const heading = /** @type {HTMLElement} */ (view.querySelector("h2"));
  const [hint, plan] = [small(""), element("p", { id: "text-plan", className: "status grow" })];

  const boxes = new Boxes({
    typed: (rows) => project.change({ source: changed(current(), { rows }) }),
    removed: (row) => intake.removeRow(row),
    pasted: (text) => intake.paste(text, current().kind),
  });
  const unread = element("pre", { id: "unread", className: "card", tabIndex: 0 });
  const toChoose = button("to-choose", t("Choose what to make"), () => show("choose"), "primary");

  const kind = element("select", { id: "kind" });
  kind.append(...Object.entries(MAKES).map(([value, { title }]) => element("option", { value }, title)));
  kind.onchange = () => intake.changeKind(/** @type {Source["kind"]} */ (kind.value));

  const starter = element("select", { id: "starter", ariaLabel: t("Examples") }, element("option", {}, t("Examples")));
  starter.append(...STARTERS.map(({ name, title }) => element("option", { value: name }, title)));
  starter.onchange = () => starter.selectedIndex && startFrom(STARTERS[starter.selectedIndex - 1], workshop);
  for (const event of ["blur", "pointerdown"]) {
    starter.addEventListener(event, ({ target }) => {
      if (target === starter) starter.selectedIndex = 0; // only now, so that the arrow keys can go down the list
    });
  }

  const otherwise = element("input", {
    id: "otherwise",
    className: "grow",
    maxLength: 200,
    placeholder: "I don't know.", // what the board says if this is empty, in any language
  });
  otherwise.oninput = () => project.change({ source: changed(current(), { otherwise: otherwise.value }) });
  const otherwiseRow = labelled(t("When no answer fits, it says"), otherwise);

  const startEmpty = button("start-empty", t("Start empty"), () => {
    intake.replace({ name: "", source: { kind: current().kind, rows: [] } });
  });
  const tokens = tokensCard(workshop);
  const next = button("to-train", t("Next: train"), goOn, "primary");
  const foot = element("div", { className: "row" }, plan, tokens.toggle, next);
  const making = labelled(t("I am making"), kind);

  function goOn() {
    const [obstacle, gap] = [obstacleIn(current(), trainer.site.largestText), firstGap(current())];
    if (!obstacle) return show("train");
    intake.say(obstacle, [], true);
    if (gap) boxes.focus(gap.row, gap.box);
  }

  let shownId = project.work.id;
  function draw() {
    const { source, id } = project.work;
    for (const part of [boxes.holder, foot, making, startEmpty]) part.hidden = !source.kind;
    unread.hidden = Boolean(source.kind) || !hasText(source);
    toChoose.hidden = Boolean(source.kind);
    otherwiseRow.hidden = source.kind !== "pairs";
    heading.textContent = source.kind ? MAKES[source.kind].heading : t("Your text");
    hint.textContent = source.kind ? MAKES[source.kind].hint : "";
    unread.textContent = source.kind ? "" : asText(source);
    if (!source.kind) return;
    kind.value = source.kind;
    if (otherwise.value !== (source.otherwise ?? "")) otherwise.value = source.otherwise ?? "";
    boxes.show(source, id !== shownId);
    shownId = id;
    if (document.activeElement !== starter) starter.selectedIndex = 0;
    const isTooLarge = hasText(source) && !firstGap(source) && obstacleIn(source, trainer.site.largestText);
    tell(plan, isTooLarge || planFor(source), Boolean(isTooLarge));
  }
  project.addEventListener("source", draw);
  view.addEventListener("shown", () => intake.readOldText());
  draw();

  const tools = element(
    "div",
    { className: "row tools" },
    starter,
    takeFiles(view, workshop, () => project.source.kind),
    button("save-text", t("Save the project"), () => saveProject(workshop)),
    startEmpty,
    earlierWorkButton(workshop),
  );
  view.append(
    element("div", { className: "row ends" }, element("div", {}, heading), making),
    tools,
    hint,
    intake.notice,
    loadingNotice(trainer, { isQuietBefore: true }),
    element("div", { id: "text-sides" }, boxes.holder, unread, tokens.card),
    otherwiseRow,
    toChoose,
    foot,
  );
}
