// Bytes are held as strings of characters 0 to 255, so that regular expressions can read them.

export const fromArray = (array) => Array.from(array, (byte) => String.fromCharCode(byte)).join("");
export const toArray = (bytes) => Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
export const fromText = (text) => fromArray(new TextEncoder().encode(text));
export const toHex = (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0").toUpperCase();
export const fromHex = (digits) => String.fromCharCode(parseInt(digits, 16));

// Control characters, the marks that reorder text, and the decoder's stand-in for bytes that are not UTF-8.
const UNSHOWN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffd]/g;

/** A function from bytes to text to show. It holds back part of a character until the rest comes. */
export function textStream() {
  const decoder = new TextDecoder();
  return (bytes) => decoder.decode(toArray(bytes), { stream: true }).replace(UNSHOWN, "");
}
