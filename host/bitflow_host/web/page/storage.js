// The browser's database of desks. Where a school forbids storage, or it is full, these reject.

const DESKS = "desks"; // id -> when it last changed
const THINGS = "things"; // [id, key] -> value

/** @type {Promise<IDBDatabase> | undefined} */
let opening;

/** @returns {Promise<IDBDatabase>} */
function database() {
  opening ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("bitflow", 1);
    request.onupgradeneeded = () => {
      for (const name of [DESKS, THINGS]) request.result.createObjectStore(name);
    };
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
  return opening;
}

/**
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(desks: IDBObjectStore, things: IDBObjectStore) => T} use
 * @returns {Promise<T>}
 */
async function transact(mode, use) {
  const transaction = (await database()).transaction([DESKS, THINGS], mode);
  const requests = use(transaction.objectStore(DESKS), transaction.objectStore(THINGS));
  transaction.commit(); // at once, so that the last key pressed outlives a closing tab
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(requests);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** @returns {Promise<{id: string, changed: number}[]>} The newest first. */
export async function listDesks() {
  const [ids, times] = await transact("readonly", (desks) => [desks.getAllKeys(), desks.getAll()]);
  return ids.result
    .map((id, at) => ({ id: String(id), changed: times.result[at] }))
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
  await transact("readwrite", (desks, things) => [desks.clear(), things.clear()]);
}
