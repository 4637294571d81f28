// Fetching the trainer's files once, into the copy that offline.js keeps.

import { ownName } from "../own-name.js";

/** @typedef {{ file: string, bytes: number, sha256: string }} Listed a gzipped file, whose name changes with it */

/** A host on plain HTTP, or a private window, has no cache. The trainer then works without one. */
const openCache = async () => globalThis.caches?.open(ownName("offline")).catch(() => undefined);
/** @param {Listed} listed */
const addressOf = ({ file }) => new URL(`../${file}`, import.meta.url);

/** @param {Record<string, Listed>} listing */
export async function isDownloaded(listing) {
  const kept = new Set((await (await openCache())?.keys())?.map((request) => request.url));
  return Object.values(listing).every((listed) => kept.has(addressOf(listed).href));
}

/**
 * @param {Listed} listed
 * @param {boolean} keep
 * @param {(bytes: number) => void} arrived
 */
export async function download(listed, keep, arrived = () => {}) {
  const cache = keep ? await openCache() : undefined;
  const kept = await cache?.match(addressOf(listed));
  if (kept) arrived(listed.bytes);
  const packed = kept ?? (await fetchChecked(listed, arrived));
  // A full disk only costs a second download.
  if (!kept) await cache?.put(addressOf(listed), packed.clone()).catch(() => {});
  return new Response(packed.body?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer().catch(async (error) => {
    await cache?.delete(addressOf(listed));
    throw error;
  });
}

/** @param {Record<string, Listed>} listing */
export async function keepDownloads(listing) {
  const cache = await caches.open(ownName("offline"));
  for (const listed of Object.values(listing)) {
    if (!(await cache.match(addressOf(listed)))) await cache.put(addressOf(listed), await fetchChecked(listed));
  }
}

/**
 * So that a school filter's page, or half a file, is never kept.
 * @param {Listed} listed
 * @param {(bytes: number) => void} arrived
 */
async function fetchChecked(listed, arrived = () => {}) {
  const counting = new TransformStream({
    transform(chunk, controller) {
      arrived(chunk.length);
      controller.enqueue(chunk);
    },
  });
  const response = await fetch(addressOf(listed), { cache: "no-store" });
  const packed = await new Response(response.body?.pipeThrough(counting)).arrayBuffer();
  // On plain HTTP there is no `subtle`. Nothing is kept there, and gzip has a checksum of its own.
  const digest = await crypto.subtle?.digest("SHA-256", packed);
  if (digest && btoa(String.fromCharCode(...new Uint8Array(digest))) !== listed.sha256) {
    throw new Error(`${listed.file} did not arrive whole (${response.status})`);
  }
  return new Response(packed);
}
