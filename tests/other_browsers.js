// What a pupil does, for a browser that no driver controls. other_browsers.py serves this beside the site.

const frame = document.querySelector("iframe");
const report = (name, body = "") => fetch(name, { method: "POST", body });

async function find(selector) {
  for (;;) {
    const problem = frame.contentDocument?.querySelector(
      ".status.problem:not(#board-status, #not-started), .announcement",
    );
    if (problem?.textContent) throw new Error(problem.textContent);
    const found = frame.contentDocument?.querySelector(selector);
    if (found) return found;
    await new Promise((wake) => setTimeout(wake, 200));
  }
}
const click = async (selector) => (await find(selector)).click();

async function open(address) {
  await new Promise((onload) => Object.assign(frame, { onload, src: address }));
  frame.contentWindow.onerror = (message) => report("failed", message);
  frame.contentWindow.onunhandledrejection = ({ reason }) => report("failed", reason);
}

async function downloadHex() {
  await click("nav a[href='#carry']");
  const address = new Promise((resolve) => {
    frame.contentWindow.HTMLAnchorElement.prototype.click = function () {
      resolve(this.href);
    };
  });
  await click("#download-hex:enabled");
  return (await fetch(await Promise.race([address, find("no-such-element")]))).text();
}

try {
  await open("/site/");
  await click("#example-list");
  await find("#to-try:not([hidden])");
  await report("trained", await downloadHex());
  await find("body[data-works-offline]");
  await report("whole");
  await new Promise((wake) => setTimeout(wake, 1000)); // for the host to go down
  await open("/site/?again");
  await click("#arrival-list button");
  await find("#app:not([hidden])");
  await report("offline", await downloadHex());
} catch (error) {
  await report("failed", error);
}
