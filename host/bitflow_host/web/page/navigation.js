// One view shows at a time. Its name is in the address, so that a reload, Back and a link all find it.

import { byId } from "./dom.js";

const links = [...document.querySelectorAll("nav a")];

/** @param {string} name */
export function show(name) {
  if (location.hash !== `#${name}`) history.pushState(null, "", `#${name}`);
  reveal(name);
}

/** @param {string} first The view to show if the address names none. */
export function startNavigation(first) {
  const follow = () => {
    const isKnown = links.some((link) => link.getAttribute("href") === location.hash);
    reveal(isKnown ? location.hash.slice(1) : first);
  };
  addEventListener("hashchange", follow);
  const more = byId("more"); // a narrow screen has no room for the foot of the rail
  more.onclick = () => {
    more.ariaExpanded = String(more.ariaExpanded !== "true");
  };
  follow();
}

/** @param {string} name */
function reveal(name) {
  const view = byId(`${name}-view`);
  const hadFocus = document.activeElement?.closest(".view, nav");
  for (const other of document.querySelectorAll(".view")) other.toggleAttribute("hidden", other !== view);
  for (const link of links) link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  byId("board-bar").hidden = !view.classList.contains("on-board");
  if (hadFocus) view.focus();
  view.dispatchEvent(new Event("shown"));
}
