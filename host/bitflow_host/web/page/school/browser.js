// Whether this browser is new enough.

import { t } from "../words.js";

// A module with one function, which gives a 128-bit vector: the trainer needs WebAssembly's SIMD.
const USES_SIMD = "AGFzbQEAAAABBQFgAAF7AwIBAAoIAQYAQQD9Dws=";

export const isTooOld = !(
  globalThis.WebAssembly?.validate(Uint8Array.from(atob(USES_SIMD), (byte) => byte.charCodeAt(0))) &&
  "DecompressionStream" in globalThis &&
  "Segmenter" in Intl &&
  "toSorted" in Array.prototype
);

export const TOO_OLD = t(
  "This browser is too old for BitFlow, or has WebAssembly turned off. Use Chrome or Edge 113, Firefox 125, " +
    "Safari 16.4, or anything later.",
);
