// Showing what the model writes: the text coloured by expert, the legend, and the speed.

import { byId, count, element, keepingEndInView } from "./dom.js";

const HUES = [205, 42, 140, 330, 265, 15, 175, 85, 235, 300, 60, 110, 0, 190, 28, 158];
const UNDERLINES = ["solid", "dotted", "double", "dashed"]; // for those who cannot tell the colours apart

const box = byId("transcript");

function painted(expert, text) {
  const span = element("span", { className: "token", title: `Expert ${expert}` }, text);
  span.style.setProperty("--hue", HUES[expert % HUES.length]);
  span.style.setProperty("--underline", UNDERLINES[expert % UNDERLINES.length]);
  return span;
}

export function clearTranscript() {
  box.replaceChildren();
  byId("figures").hidden = true;
}

/** Starts a paragraph for a reply, and gives the function that adds a token to it. */
export function beginReply(prompt, isAnswer, isEmulated) {
  const reply = element("p", { className: "reply", dir: "auto" });
  if (isAnswer) box.append(element("p", { className: "said", dir: "auto" }, prompt));
  else reply.append(element("span", { className: "said" }, prompt));
  box.append(reply);
  box.scrollTop = box.scrollHeight;
  byId("clock").textContent = isEmulated
    ? "Emulated board: its cycles, without sending time. A real one will be slower."
    : "By the board's own clock, without sending time.";

  const byExpert = [];
  let tokens = 0;
  let milliseconds = 0;
  return (token) => {
    if (token.text) keepingEndInView(box, () => reply.append(painted(token.expert, token.text)));
    byExpert[token.expert] = (byExpert[token.expert] ?? 0) + 1;
    showFigures((tokens += 1), (milliseconds += token.milliseconds), byExpert);
  };
}

function showFigures(tokens, milliseconds, byExpert) {
  byId("figures").hidden = false;
  byId("speed").textContent = milliseconds ? Math.round((1000 * tokens) / milliseconds) : "–";
  byId("totals").textContent = `${count(tokens, "token")} in ${(milliseconds / 1000).toFixed(2)} s`;
  const entries = byExpert.flatMap((used, expert) =>
    element("li", {}, painted(expert, `Expert ${expert}`), ` ${used}`),
  );
  byId("legend").replaceChildren(...entries);
}
