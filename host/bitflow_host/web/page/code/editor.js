// The program box, on CodeMirror.

import * as cm from "../libraries/codemirror.js";
import { site } from "../site.js";
import { t, translated } from "../words.js";

/**
 * @typedef {object} Editor
 * @property {() => string} text
 * @property {(text: string) => void} setText
 * @property {(line: number) => void} goToLine To its end. Nothing is selected, so no key can erase it.
 * @property {(line: number) => void} markLine Goes to it, and marks it until the next change.
 * @property {() => void} focus
 *
 * @typedef {{change: (isUndoOrRedo: boolean) => void, run: () => void}} Listeners
 * @typedef {(parent: HTMLElement, text: string, on: Listeners) => Editor} MakeEditor
 */

const FUNCTIONS = site.functions.map((each) => ({ ...each, info: translated(each.info) }));
const { tags } = cm;
const colours = cm.HighlightStyle.define([
  { tag: tags.keyword, color: "#6d28d9", fontWeight: "600" },
  { tag: [tags.string, tags.escape], color: "#12692f" },
  { tag: [tags.number, tags.bool, tags.null], color: "#a13b00" },
  { tag: tags.comment, color: "#565e7c", fontStyle: "italic" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], color: "#0b5cad" },
]);

/** @type {import("@codemirror/state").StateEffectType<number>} */
const mark = cm.StateEffect.define();
const markedLine = cm.StateField.define({
  create: () => cm.Decoration.none,
  update(marks, { docChanged, effects }) {
    const start = effects.find((effect) => effect.is(mark))?.value;
    if (start !== undefined) return cm.Decoration.set(cm.Decoration.line({ class: "wrong-line" }).range(start));
    return docChanged ? cm.Decoration.none : marks;
  },
  provide: (field) => cm.EditorView.decorations.from(field),
});

/** @type {import("@codemirror/autocomplete").CompletionSource} */
function completeBitflow(context) {
  const member = context.matchBefore(/\bbitflow\.\w*/);
  if (member) return { from: member.from + "bitflow.".length, options: FUNCTIONS, validFor: /^\w*$/ };
  // Not once it is whole, or Enter after `import bitflow` would start no new line.
  const start = context.matchBefore(/\bbitf(?:lo?)?/);
  return start && { from: start.from, options: [{ label: "bitflow" }] };
}

/** @type {MakeEditor} */
export function makeEditor(parent, text, on) {
  const run = () => {
    on.run();
    return true;
  };
  const view = new cm.EditorView({
    parent,
    doc: text,
    extensions: [
      cm.lineNumbers(),
      cm.EditorView.lineWrapping,
      cm.history(),
      cm.python(),
      cm.indentUnit.of("    "),
      cm.indentOnInput(),
      cm.bracketMatching(),
      cm.highlightSpecialChars({ addSpecialChars: /\u00a0/ }),
      cm.syntaxHighlighting(colours),
      cm.autocompletion({ override: [completeBitflow], icons: false }),
      markedLine,
      cm.keymap.of([
        { key: "Mod-Enter", run },
        { key: "Tab", run: (view) => cm.acceptCompletion(view) || cm.indentMore(view), shift: cm.indentLess },
        ...cm.defaultKeymap,
        ...cm.historyKeymap,
      ]),
      cm.EditorView.contentAttributes.of({
        "aria-label": t("Your program"),
        "aria-describedby": "editor-keys",
        tabindex: "0",
      }),
      cm.EditorView.updateListener.of(
        ({ docChanged, transactions }) =>
          docChanged && on.change(transactions.some((it) => it.isUserEvent("undo") || it.isUserEvent("redo"))),
      ),
    ],
  });
  /** @param {number} number */
  const goToLine = (number) => {
    const line = view.state.doc.line(Math.max(1, Math.min(number, view.state.doc.lines)));
    view.dispatch({
      effects: cm.EditorView.scrollIntoView(line.from, { y: "center" }),
      selection: { anchor: line.to },
    });
    return line;
  };
  return {
    text: () => view.state.doc.toString(),
    setText: (insert) =>
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert },
        scrollIntoView: true,
        userEvent: "replace", // so that Undo does not take it together with the typing before it
        selection: { anchor: 0 },
      }),
    focus: () => view.focus(),
    goToLine,
    markLine: (number) => view.dispatch({ effects: mark.of(goToLine(number).from) }),
  };
}
