/**
 * Sites under one origin share the browser's storage, so each of ours names its own after its folder.
 * @param {string} thing
 */
export const ownName = (thing) => `bitflow ${thing} ${new URL(".", import.meta.url).pathname}`;
