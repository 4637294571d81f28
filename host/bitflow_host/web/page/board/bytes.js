// Bytes are held as strings of characters 0 to 255, so that regular expressions can read them.

/** @param {Uint8Array} array */
export const fromArray = (array) => Array.from(array, (byte) => String.fromCharCode(byte)).join("");
/** @param {string} bytes */
export const toArray = (bytes) => Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
/** @param {string} text */
export const fromText = (text) => fromArray(new TextEncoder().encode(text));
/** @param {string} bytes */
export const toText = (bytes) => new TextDecoder().decode(toArray(bytes));
/** @param {string} byte */
export const toHex = (byte) => byte.charCodeAt(0).toString(16).padStart(2, "0").toUpperCase();
/** @param {string} digits */
export const fromHex = (digits) => String.fromCharCode(Number.parseInt(digits, 16));

// Control characters, the marks that reorder text, and the decoder's stand-in for bytes that are not UTF-8.
const UNSHOWN = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffd]/g;

/** A function from bytes to text to show. It holds back part of a character until the rest comes. */
export function textStream() {
  const decoder = new TextDecoder();
  return (/** @type {string} */ bytes) => decoder.decode(toArray(bytes), { stream: true }).replace(UNSHOWN, "");
}

/** @param {string} bytes */
export const readable = (bytes) => textStream()(bytes);

/**
 * zlib's CRC-32, as eight digits.
 * @param {string} bytes
 */
export function crc32(bytes) {
  let crc = ~0;
  for (const byte of toArray(bytes)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}
