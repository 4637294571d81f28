/** The thread that runs the project's Python. `bitflow_exporter/browser/requests.py` answers each request. */

import { download } from "./download.js";
import { startGraphRunner, startPython } from "./runtimes.js";

/** @type {any} */
let requests;

/** @param {{site: import("./trainer-link.js").TrainerSite, keep: boolean}} given */
async function start({ site, keep }) {
  const total = Object.values(site.downloads).reduce((sum, { bytes }) => sum + bytes, 0);
  let done = 0;
  /** @param {number} bytes */
  const arrived = (bytes) => {
    done += bytes;
    postMessage({ loading: done / total });
  };
  /** @type {import("./runtimes.js").Fetch} */
  const get = (name) =>
    download(site.downloads[name], keep, arrived).catch((error) => {
      postMessage({ failed: "download", cause: String(error) });
      return new Promise(() => {}); // the page now ends this thread
    });
  /** @param {string} name */
  const getLater = (name) => download({ ...site.keptOffline, ...site.onDemand }[name], keep);

  const [python, openGraph] = await Promise.all([startPython(get), startGraphRunner(get)]);
  const send = (/** @type {string} */ json) => postMessage(JSON.parse(json));
  requests = python.pyimport("bitflow_exporter.browser.on_pyodide").start(openGraph, getLater, send);
  postMessage({ started: true });
}

/** @param {MessageEvent} event */
self.onmessage = async ({ data }) => {
  try {
    await (data.site ? start(data) : requests.receive(JSON.stringify(data)));
  } catch (error) {
    console.error(error);
    postMessage({ failed: "running", cause: String(error) });
  }
};
