/**
 * Once the trainer is on this computer, have offline.js keep the page that goes with it.
 * @param {import("./trainer-link.js").TrainerLink} trainer
 */
export function keepPageForOffline(trainer) {
  const workers = navigator.serviceWorker;
  if (!workers) return; // on plain HTTP
  workers.onmessage = () => document.body.toggleAttribute("data-works-offline", true);
  trainer.addEventListener("change", async () => {
    if (!trainer.isStarted) return;
    try {
      await workers.register(new URL("../offline.js", import.meta.url));
      (await workers.ready).active?.postMessage(["./", ...trainer.site.pageFiles]);
    } catch (error) {
      console.warn("This browser will not keep the page for use with no network.", error);
    }
  });
}
