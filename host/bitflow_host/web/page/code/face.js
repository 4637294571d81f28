// The emulated board's LEDs and buttons.

import { buttonById, byId, element } from "../dom.js";
import { plural } from "../words.js";

const LEDS = 25;

/**
 * @param {import("../board/connection.js").Connection} connection
 * @param {() => void} reset
 */
export function showFace(connection, reset) {
  const display = byId("leds");
  const leds = Array.from({ length: LEDS }, () => element("i"));
  display.append(...leds);
  let shown = "";
  connection.onLeds = (levels) => {
    if (levels === shown) return;
    shown = levels;
    for (const [at, led] of leds.entries()) led.style.setProperty("--level", levels[at]);
    display.ariaLabel = plural("{count} of 25 lights is on", "{count} of 25 lights are on", {
      count: levels.replaceAll("0", "").length,
    });
  };

  /** @param {string} action */
  const control = (action) => {
    if (connection.link) connection.link.control(action);
    else connection.perform("board", async (link) => link.control(action), { waits: true });
  };
  for (const name of ["a", "b"]) {
    const button = buttonById(`button-${name}`);
    button.onpointerdown = ({ pointerId }) => {
      button.setPointerCapture(pointerId);
      control(`press ${name}`);
    };
    // A click comes up by itself, late enough for a board that runs slowly to have noticed it.
    button.onlostpointercapture = () => control(`click ${name}`);
    button.onclick = ({ detail }) => detail === 0 && control(`click ${name}`); // from the keyboard
  }
  byId("shake").onclick = () => control("shake");
  byId("reset").onclick = reset;
  byId("face").hidden = false;
}
