// The browser's database of this site's desks. Where a school forbids storage, or it is full, these reject.

import { ownName } from "./own-name.js";

const DESKS = "desks"; // id -> when it last changed
const THINGS = "things"; // [id, key] -> value
const STORES = [DESKS, THINGS];
const SHARED = "bitflow"; // the one database that release 0.4.0 used for every site under an origin

/** @type {Promise<IDBDatabase> | undefined} */
let opening;
/** @type {Promise<boolean> | undefined} */
let persisting;

/**
 * @param {string} name
 * @param {(made: IDBDatabase) => void} [fill] Without it, a database that is not there is not made.
 * @returns {Promise<IDBDatabase | undefined>}
 */
function open(name, fill) {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open(name, 1);
    request.onupgradeneeded = () => (fill ? fill(request.result) : request.transaction?.abort());
    request.onsuccess = () => resolve(request.result);
    request.onerror = (event) => {
      event.preventDefault();
      if (!fill && request.error?.name === "AbortError") resolve(undefined);
      else reject(request.error);
    };
  });
}

/** Nothing says which site a shared desk came from, so each site starts with a copy of them all, made in one step. */
async function openOwn() {
  const own = await open(ownName("desks"));
  if (own) return own;
  const shared = await open(SHARED);
  /** @type {(...stores: IDBObjectStore[]) => IDBRequest[][]} */
  const readAll = (...stores) => stores.map((store) => [store.getAllKeys(), store.getAll()]);
  const earlier = shared && (await transact("readonly", readAll, shared).finally(() => shared.close()));
  const made = await open(ownName("desks"), (database) => {
    for (const [number, name] of STORES.entries()) {
      const store = database.createObjectStore(name);
      const [keys, values] = earlier?.[number].map(({ result }) => result) ?? [[], []];
      for (const [at, key] of keys.entries()) store.put(values[at], key);
    }
  });
  return /** @type {IDBDatabase} */ (made);
}

function ownDatabase() {
  opening ??= openOwn();
  return opening;
}

/**
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(desks: IDBObjectStore, things: IDBObjectStore) => T} use
 * @param {IDBDatabase} [database]
 * @returns {Promise<T>}
 */
async function transact(mode, use, database) {
  const transaction = (database ?? (await ownDatabase())).transaction(STORES, mode);
  const requests = use(transaction.objectStore(DESKS), transaction.objectStore(THINGS));
  // At once, so that the last key pressed outlives a closing tab. Never for a read: Chromium would then call it
  // complete before it had fetched a large value, such as a model, from disk.
  if (mode === "readwrite") transaction.commit();
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(requests);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** @returns {Promise<{id: string, changed: number, name?: string}[]>} The newest first. */
export async function listDesks() {
  const [ids, times] = await transact("readonly", (desks) => [desks.getAllKeys(), desks.getAll()]);
  const names = await transact("readonly", (_, things) => ids.result.map((id) => things.get([id, "name"])));
  return ids.result
    .map((id, at) => ({ id: String(id), changed: times.result[at], name: names[at].result }))
    .sort((a, b) => b.changed - a.changed);
}

/**
 * @param {string} id
 * @returns {Promise<Map<string, unknown>>}
 */
export async function readDesk(id) {
  const range = IDBKeyRange.bound([id], [id, []]); // an array sorts after every string
  const [keys, values] = await transact("readonly", (_, things) => [things.getAllKeys(range), things.getAll(range)]);
  return new Map(/** @type {string[][]} */ (keys.result).map(([, key], at) => [key, values.result[at]]));
}

/**
 * @param {string} id
 * @param {Iterable<[string, unknown]>} entries
 */
export async function writeDesk(id, entries, changed = Date.now()) {
  await transact("readwrite", (desks, things) => {
    desks.put(changed, id);
    for (const [key, value] of entries) things.put(value, [id, key]);
  });
  askToPersist();
}

/** Gives whether the browser has promised not to delete the desks when it is short of room, or after time away. */
export function askToPersist() {
  persisting ??= navigator.storage?.persist?.().catch(() => false) ?? Promise.resolve(false);
  return persisting;
}

/** Stores something, and takes it away again. */
export async function tryStorage() {
  await transact("readwrite", (_, things) => [things.put(new Uint8Array(300_000), "trial"), things.delete("trial")]);
}

/**
 * What every desk has under one key.
 * @param {string} key
 * @returns {Promise<any[]>}
 */
export async function readEverywhere(key) {
  const desks = await listDesks();
  const requests = await transact("readonly", (_, things) => desks.map(({ id }) => things.get([id, key])));
  return requests.map(({ result }) => result).filter((value) => value !== undefined);
}

export async function clearDesks() {
  /** @type {(...stores: IDBObjectStore[]) => unknown} */
  const clear = (...stores) => stores.map((store) => store.clear());
  await transact("readwrite", clear);
  // Release 0.4.0 made such a cache for each site that was opened. It is there until that site has taken its copy.
  const isAnothers = (/** @type {string} */ name) => name.startsWith("bitflow trainer ") && name !== ownName("trainer");
  if ((await globalThis.caches?.keys())?.some(isAnothers)) return;
  const shared = await open(SHARED);
  if (shared) await transact("readwrite", clear, shared);
}
