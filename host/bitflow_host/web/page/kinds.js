// How the page speaks of each kind of model.

import { site } from "./site.js";

export const CHAT_WARNING =
  "It is a toy, not a source of help or facts. Use it with an adult nearby. It can miss a serious message, and it " +
  "alerts nobody.";

const TEXT = {
  does: "It goes on from what you type.",
  label: "How does it start?",
  example: "Once upon a time",
  button: "Write",
  tokens: site.limits.mostTokens,
};

export const KINDS = {
  text: TEXT,
  ids: TEXT, // it has no vocabulary, and the board says so when it is asked
  chat: {
    does: "It answers what you say.",
    label: "Say something",
    example: "Type here",
    button: "Send",
    tokens: site.limits.tokensInAReply,
  },
  labels: {
    does: "It picks the label that fits what you type.",
    label: "Give it a line",
    example: "Type here",
    button: "Choose",
    tokens: 1,
  },
};
