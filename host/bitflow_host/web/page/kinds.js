// How the page speaks of each kind of model that a board can have.

import { site } from "./site.js";
import { t } from "./words.js";

export const CHAT_WARNING = t(
  "It is a toy, not a source of help or facts. Use it with an adult nearby. It can miss a serious message, and it " +
    "alerts nobody.",
);

const TEXT = {
  does: t("It goes on from what you type."),
  label: t("How does it start?"),
  example: "Once upon a time", // the shipped model writes English
  button: t("Write"),
  tokens: site.limits.mostTokens,
};

export const KINDS = {
  text: TEXT,
  ids: TEXT, // it has no vocabulary, and the board says so when it is asked
  chat: {
    does: t("It answers what you say."),
    label: t("Say something"),
    example: t("Type here"),
    button: t("Send"),
    tokens: site.limits.tokensInAReply,
  },
  labels: {
    does: t("It picks the answer or label that fits what you type."),
    label: t("Ask it or tell it something"),
    example: t("Type here"),
    button: t("Send"),
    tokens: 1,
  },
};

/** @type {Record<string, string>} */
const SHIPPED = {
  stories: t("It writes short stories in English. Start with this one."),
  chat: t("It chats in English, tells jokes and remembers your name."),
  base: t("It knows some English, and writes a jumble. Your own models start from it."),
  "base-multilingual": t("It writes made-up words. Your own models start from it for names and other languages."),
};

/** @param {import("./site.js").Model} model */
export const describeModel = ({ name, kind, isShipped }) => (isShipped && SHIPPED[name]) || KINDS[kind].does;
