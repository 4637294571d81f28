// The loss curve, as an SVG picture.

import { t } from "../words.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [380, 320, 30, 18, 10, 36];

/** @type {(tag: string, attributes: Record<string, string | number>, text?: string) => SVGElement} */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/**
 * About five round numbers, from 0 to at most `top`.
 * @param {number} top
 */
function ticks(top) {
  const unit = 10 ** Math.floor(Math.log10(top / 5));
  const step = Math.max(1, unit * ([1, 2, 5].find((times) => unit * times >= top / 6) ?? 10));
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, at) => at * step);
}

export const newCurve = () => shape("svg", { id: "curve", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" });

/**
 * @param {SVGElement} curve
 * @param {{ steps: number, losses: number[] }} run
 */
export function drawCurve(curve, { steps, losses }) {
  const top = Math.ceil(losses.reduce((most, loss) => Math.max(most, loss), losses.length ? 1 : 8));
  /** @param {number} step */
  const x = (step) => LEFT + ((WIDTH - LEFT - RIGHT) * step) / Math.max(steps, 1);
  /** @param {number} loss */
  const y = (loss) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * loss) / top;

  curve.replaceChildren(
    ...ticks(top).flatMap((loss) => [
      shape("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(loss), y2: y(loss) }),
      shape("text", { x: LEFT - 6, y: y(loss) + 4, "text-anchor": "end" }, String(loss)),
    ]),
    ...ticks(Math.max(steps, 1)).map((step) => shape("text", { x: x(step), y: y(0) + 16 }, String(step))),
    shape("text", { x: x(steps / 2), y: HEIGHT - 3 }, t("steps")),
    shape("polyline", { points: losses.map((loss, at) => `${x(at + 1)},${y(loss)}`).join(" ") }),
  );
  const [first, last] = [losses[0], losses.at(-1)].map((loss) => Number(loss?.toFixed(1)));
  curve.ariaLabel = losses.length
    ? t("The loss went from {first} to {last} bits.", { first, last })
    : t("The loss curve, empty so far.");
}
