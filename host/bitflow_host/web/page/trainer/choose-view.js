// Step 1: what do you want to make?

import { element } from "../dom.js";
import { t } from "../words.js";
import { MAKES } from "./makes.js";
import { button, loadingNotice, small } from "./parts.js";
import { isExample } from "./project.js";
import { earlierWorkButton, takeFiles } from "./project-tools.js";
import { hasText } from "./source.js";
import { STARTERS, startFrom } from "./starters.js";

/**
 * @param {HTMLElement} view
 * @param {import("./main.js").Workshop} workshop
 */
export function mountChoose(view, workshop) {
  const { project, intake, trainer, training, show } = workshop;

  /**
   * The pupil's own latest work of a kind.
   * @param {import("./source.js").Kind} kind
   */
  const ownWork = (kind) =>
    [...project.earlier, project.work].findLast(
      ({ source }) => source.kind === kind && hasText(source) && !isExample(source),
    );

  /** @param {import("./source.js").Kind} kind */
  function card(kind) {
    const [{ title, line }, own] = [MAKES[kind], ownWork(kind)];
    const choose = () => {
      if (!own || own.id !== project.work.id) intake.replace(own ?? { name: "", source: { kind, rows: [] } });
      show("text");
    };
    const starter = /** @type {import("./starters.js").Starter} */ (
      STARTERS.find(({ source }) => source.kind === kind)
    );
    const tryExample = () => {
      startFrom(starter, workshop);
      show("train");
      training.start();
    };
    const picture = new URL(`./pictures/${kind}.svg`, import.meta.url).href;
    const make = button(`make-${kind}`, own ? t("Go on with mine") : t("Make my own"), choose, "primary");
    make.ariaLabel = `${make.textContent}: ${title}`;
    return element(
      "li",
      { className: "card make", ariaCurrent: project.source.kind === kind ? "true" : null },
      element("img", { src: picture, alt: "", width: 160, height: 64, onclick: choose }),
      element("h3", {}, title),
      element("p", {}, line),
      make,
      button(`example-${kind}`, t("Example: {title}", { title: starter.title }), tryExample, "example"),
    );
  }

  const others = element(
    "li",
    { className: "card make other" },
    element("h3", {}, t("Have something already?")),
    element("p", {}, t("Drop a file here, or paste your text.")),
    takeFiles(view, workshop, () => undefined),
    earlierWorkButton(workshop),
    small(t("Your text stays on this computer.")),
    loadingNotice(trainer),
  );
  const cards = element("ul", { id: "makes" });
  const kinds = /** @type {import("./source.js").Kind[]} */ (Object.keys(MAKES));
  view.addEventListener("shown", () => cards.replaceChildren(...kinds.map(card), others));
  view.append(cards);
}
