// What web/site.py says about this copy of the page, and the limits and snippets that web/board_facts.py gathers.

/**
 * @typedef {"text" | "chat" | "labels" | "ids"} Kind
 * @typedef {{name: string, file: string, checksum: string, kind: Kind, isShipped: boolean}} Model
 * @typedef {{name: string, text: string}} Program
 *
 * @typedef {object} Site
 * @property {"emulator" | "board" | null} bridge
 * @property {boolean} hasLibraries
 * @property {string} version
 * @property {import("./trainer/trainer-link.js").TrainerSite} trainer
 * @property {Model[]} models
 * @property {{code: string, name: string, isModelTranslated: boolean}[]} languages
 * @property {string[]} wordedAttributes
 * @property {Record<"baudRate" | "fileChunks" | "chunkBytes" | "longestRequest" | "mostTokens" | "largestSeed"
 *   | "tokensInAReply" | "drawnSeeds" | "largestSetting" | "pacedBytes" | "pacedSeconds" | "pricedTokens", number>} limits
 * @property {Record<"defaultProgram" | "startServer" | "prime" | "defineFileTools" | "listFiles" | "findDataLog"
 *   | "readIdentity" | "stop" | "defineInput" | "wantsLine", string>} snippets
 * @property {{characters: string, plain: string}[]} lookAlikes
 * @property {{label: string, detail: string, info: string}[]} functions
 * @property {import("./code/examples.js").Example[]} examples
 */

/** @type {Site} */
export const site = await (await fetch(new URL("bitflow.json", import.meta.url), { cache: "no-cache" })).json();

export const isEmulated = site.bridge === "emulator";
