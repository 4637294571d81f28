// The five things that a pupil can make, and how the page speaks of each.

import { plural, t } from "../words.js";
import { documentsOf, firstGap, hasText, sizeOf } from "./source.js";

/**
 * @typedef {object} Make
 * @property {string} title
 * @property {string} line what it is for
 * @property {string} heading of the Text view
 * @property {string} hint what to give it
 * @property {(documents: string[][]) => string} plan what it will learn
 * @property {string} [gap] what to say about a row that is half filled
 */

const BYTES_IN_A_WORD = 6;

/** @param {string[][]} documents */
const distinctReplies = (documents) => new Set(documents.map(([, reply]) => reply).filter(Boolean)).size;

/** @type {Record<import("./source.js").Kind, Make>} */
export const MAKES = {
  list: {
    title: t("More like these"),
    line: t("Give it jokes, names or verses. It makes up new ones."),
    heading: t("Write your list"),
    hint: t("Put one thing in each box. Thirty or more work best."),
    plan: ({ length: count }) =>
      plural(
        "It will learn to write more like the {count} thing in your list.",
        "It will learn to write more like the {count} things in your list.",
        { count },
      ),
  },
  prose: {
    title: t("Writing in a voice"),
    line: t("Give it a story or a diary. It goes on in the same way."),
    heading: t("Give it some writing"),
    hint: t("A page or more works best."),
    plan: ([[text]]) =>
      plural(
        "It will learn to write in the voice of your {count} word.",
        "It will learn to write in the voice of your {count} words.",
        {
          count: [...new Intl.Segmenter([], { granularity: "word" }).segment(text)].filter((part) => part.isWordLike)
            .length,
        },
      ),
  },
  pairs: {
    title: t("Answers to questions"),
    line: t("Give it questions and answers. It picks the answer that fits."),
    heading: t("Write questions and answers"),
    hint: t("To ask a question in several ways, put each way on its own line."),
    plan: (documents) =>
      [
        plural("It will learn to pick from {count} answer.", "It will learn to pick from {count} answers.", {
          count: distinctReplies(documents),
        }),
        plural("It has {count} question to learn from.", "It has {count} questions to learn from.", {
          count: documents.length,
        }),
      ].join(" "),
    gap: t("Each question needs an answer, and each answer needs a question."),
  },
  labels: {
    title: t("A board that obeys"),
    line: t("Give it some commands. It tells which one you mean."),
    heading: t("Give each label some lines"),
    hint: t("A label is the name of a command. Under it, put different ways to say it, one on each line."),
    plan: (documents) =>
      [
        plural("It will learn to pick from {count} label.", "It will learn to pick from {count} labels.", {
          count: distinctReplies(documents),
        }),
        plural("It has {count} line to learn from.", "It has {count} lines to learn from.", {
          count: documents.length,
        }),
      ].join(" "),
    gap: t("Each label needs a name, and at least one line."),
  },
  conversations: {
    title: t("A character to talk to"),
    line: t("Give it conversations. It chats back like that character."),
    heading: t("Write some conversations"),
    hint: t("Write what you say, and what it says back. Twenty conversations or more work best."),
    plan: ({ length: count }) =>
      plural(
        "It will learn to reply as it does in your {count} conversation.",
        "It will learn to reply as it does in your {count} conversations.",
        { count },
      ),
    gap: t("Each thing that you say needs a reply, and each reply needs something to reply to."),
  },
};

/** @param {import("./source.js").Source} source */
export const planFor = (source) => (hasText(source) ? MAKES[source.kind].plan(documentsOf(source)) : "");

/** @param {number} largestText in bytes */
export const tooMuchText = (largestText) =>
  t("That is too much text for this page, which takes about {words} words. Take some out.", {
    words: Math.round(largestText / BYTES_IN_A_WORD),
  });

/**
 * What stops this text from being learnt, as far as can be told without the trainer.
 * @param {import("./source.js").Source} source
 * @param {number} largestText in bytes
 */
export function obstacleIn(source, largestText) {
  if (!hasText(source)) return t("There is no text yet.");
  if (sizeOf(source) > largestText) return tooMuchText(largestText);
  return firstGap(source) && MAKES[source.kind].gap;
}
