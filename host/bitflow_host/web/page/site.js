// What web/site.py says about this copy of the page, and the limits and snippets that the Python owns.

/**
 * @typedef {object} Site
 * @property {"emulator" | "board" | null} bridge
 * @property {boolean} hasLibraries
 * @property {string} noLibraries
 * @property {any} trainer
 * @property {{name: string, file: string, checksum: string, kind: string}[]} models
 */

/** @type {Site} */
export const site = await (await fetch(new URL("bitflow.json", import.meta.url), { cache: "no-cache" })).json();
