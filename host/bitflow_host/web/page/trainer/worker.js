/** The thread that runs the project's Python. `bitflow_exporter/browser/requests.py` answers each request. */

import { downloadAll } from "./download.js";
import { startGraphRunner, startPython } from "./runtimes.js";

/** @type {any} */
let requests;

/** @param {Record<string, import("./download.js").Listed>} listing */
async function start(listing) {
  const total = Object.values(listing).reduce((sum, { bytes }) => sum + bytes, 0);
  let done = 0;
  const files = await downloadAll(listing, (bytes) => {
    done += bytes;
    postMessage({ loading: done / total });
  }).catch((error) => postMessage({ failed: "download", cause: String(error) }));
  if (!files) return;
  const python = await startPython(files);
  const openGraph = await startGraphRunner(python, files);
  const send = (/** @type {string} */ json) => postMessage(JSON.parse(json));
  requests = python.pyimport("bitflow_exporter.browser.on_pyodide").start(openGraph, send);
  postMessage({ started: true });
}

/** @param {MessageEvent} event */
self.onmessage = async ({ data }) => {
  try {
    await (data.listing ? start(data.listing) : requests.receive(JSON.stringify(data)));
  } catch (error) {
    console.error(error);
    postMessage({ failed: "running", cause: String(error) });
  }
};
