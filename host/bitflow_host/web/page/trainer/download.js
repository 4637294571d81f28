/** Fetching the trainer's files once, and keeping them for next time. */

/** @typedef {{ file: string, bytes: number }} Listed a gzipped file, whose name changes with its content */

const SITE = new URL("../", import.meta.url);
// Sites under one github.io name share their caches.
const CACHE = `bitflow trainer ${SITE.pathname}`;

/** A host on plain HTTP, or a private window, has no cache. The trainer then works without one. */
const openCache = async () => globalThis.caches?.open(CACHE).catch(() => undefined);

/** @param {Record<string, Listed>} listing */
export async function isDownloaded(listing) {
  const kept = new Set((await (await openCache())?.keys())?.map((request) => request.url));
  return Object.values(listing).every(({ file }) => kept.has(new URL(file, SITE).href));
}

/**
 * @param {Record<string, Listed>} listing
 * @param {(bytes: number) => void} arrived
 * @returns {Promise<Record<string, ArrayBuffer>>} each file, unpacked
 */
export async function downloadAll(listing, arrived) {
  const cache = await openCache();
  const wanted = new Set(Object.values(listing).map(({ file }) => new URL(file, SITE).href));
  for (const old of (await cache?.keys()) ?? []) if (!wanted.has(old.url)) await cache?.delete(old);

  const files = Object.entries(listing).map(async ([name, { file }]) => {
    const url = new URL(file, SITE);
    const kept = await cache?.match(url);
    const packed = await read(kept ?? (await fetch(url)), arrived);
    const unpacked = packed.stream().pipeThrough(new DecompressionStream("gzip"));
    // Gzip has a checksum, so a school filter's "blocked" page or half a file fails here, and is never kept.
    const content = await new Response(unpacked).arrayBuffer().catch(async (error) => {
      await cache?.delete(url);
      throw error;
    });
    if (!kept) await cache?.put(url, new Response(packed)).catch(() => {}); // a full disk only costs a second download
    return [name, content];
  });
  return Object.fromEntries(await Promise.all(files));
}

/**
 * @param {Response} response
 * @param {(bytes: number) => void} arrived
 */
function read(response, arrived) {
  if (!response.ok || !response.body) throw new Error(`${response.url} answered ${response.status}`);
  const counting = new TransformStream({
    transform(chunk, controller) {
      arrived(chunk.length);
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counting)).blob();
}
