// The service worker. It serves one version of the site, and takes another only when all of it has come and been
// checked. web/offline.py puts Workbox and `release`, the files with their hashes, above this.

const worker = /** @type {any} */ (self);
const { page, forTraining, onDemand } = worker.release;
const folder = new URL(worker.registration.scope).pathname;
const CACHE = `bitflow offline ${folder}`;
const CACHES_OF_RELEASE_0_4 = [`bitflow page ${folder}`, `bitflow trainer ${folder}`];

/** @param {object[]} files */
function precacheOf(files) {
  const precache = new worker.PrecacheController({ cacheName: CACHE });
  precache.addToCacheList(files);
  return precache;
}
/** @param {string} download */
const withoutHash = (download) => download.replace(/\w+\.pack$/, "");
const everything = precacheOf([...page, ...forTraining, ...onDemand]);

/**
 * A computer that could train with no network still can afterwards. Another gets the trainer when it first trains.
 * @param {Event} event
 */
async function install(event) {
  const replacesRelease04 = await caches.has(CACHES_OF_RELEASE_0_4[0]);
  const kept = await (await caches.open(CACHE)).keys();
  const hadTrainer = replacesRelease04 || kept.some(({ url }) => url.includes(`${folder}downloads/`));
  const wasKept = (/** @type {{url: string}} */ file) => kept.some(({ url }) => url.includes(withoutHash(file.url)));
  await precacheOf([...page, ...(hadTrainer ? forTraining : []), ...onDemand.filter(wasKept)]).install(event);
  // That release's worker asks the host first, so the open page is already this version.
  if (replacesRelease04) await worker.skipWaiting();
}

/** @param {Event} event */
async function activate(event) {
  await everything.activate(event);
  for (const name of CACHES_OF_RELEASE_0_4) await caches.delete(name);
  await worker.clients.claim();
}

/** @param {any} event */
function answer(event) {
  const address = new URL(event.request.url.replace(/[?#].*/, "").replace(/\/$/, "/index.html"));
  const cacheKey = everything.getCacheKeyForURL(address.href);
  // trainer/download.js looks after those itself, so as to show their progress.
  if (!cacheKey || address.pathname.startsWith(`${folder}downloads/`)) return;
  const params = { cacheKey, integrity: everything.getIntegrityForCacheKey(cacheKey) };
  const request = new Request(address, { cache: "reload" });
  event.respondWith(everything.strategy.handle({ event, request, params }).catch(() => startAgain(event.request)));
}

/**
 * A file is missing from the copy, and the host does not have this version of it. Without the page's own files the
 * copy is of no use, so the browser is left to ask the host.
 * @param {Request} request
 */
async function startAgain(request) {
  if (request.mode !== "navigate") return Response.error();
  await worker.registration.unregister();
  return Response.redirect(request.url);
}

/** @param {any} event */
async function swap({ data }) {
  const tabs = await worker.clients.matchAll({ includeUncontrolled: true });
  const own = tabs.filter((/** @type {any} */ tab) => new URL(".", tab.url).pathname === folder);
  if (data === "swap" || own.length === 1) await worker.skipWaiting();
}

worker.oninstall = (/** @type {any} */ event) => event.waitUntil(install(event));
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(activate(event));
worker.onmessage = (/** @type {any} */ event) => event.waitUntil(swap(event));
worker.onfetch = answer;
