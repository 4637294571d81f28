/** A service worker, which lets the page open with no network. With one, the page is always the host's newest. */

const worker = /** @type {any} */ (self);
const CACHE = `bitflow page ${new URL(worker.registration.scope).pathname}`;

/** @param {Request} request */
async function fromHostOrCache(request) {
  const cache = await caches.open(CACHE);
  const kept = await cache.match(request, { ignoreSearch: true, ignoreVary: true });
  if (!kept) return fetch(request);
  const response = await fetch(request).catch(() => undefined);
  if (!response || response.status >= 500) return kept;
  if (response.ok) cache.put(request.url.split("?")[0], response.clone()).catch(() => {});
  return response;
}

/** @param {string[]} files */
const keep = async (files) => (await caches.open(CACHE)).addAll(files);

worker.oninstall = () => worker.skipWaiting();
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(worker.clients.claim());
worker.onfetch = (/** @type {any} */ event) => {
  if (event.request.method === "GET") event.respondWith(fromHostOrCache(event.request));
};
// The page sends the list of its files once it has the trainer, and hears back when they are kept.
worker.onmessage = (/** @type {any} */ event) =>
  event.waitUntil(keep(event.data).then(() => event.source.postMessage("kept")));
