// Where the reader is. The address holds it, so that a link, a reload and Back all lead there.

/** Browsers ignore a page that changes its address as fast as a key repeats. */
const ADDRESS_DELAY = 100;

let place = readAddress();
let addressTimer = 0;
let onMove = () => {};

function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {"pushState" | "replaceState"} method */
function writeAddress(method) {
  clearTimeout(addressTimer);
  history[method](null, "", `${location.href.split("#")[0]}#${place}`);
}

/** @param {string} name */
export const placeText = (name) => place.get(name) ?? "";

/** @param {string} name */
export const placeNumber = (name) => Number.parseInt(placeText(name)) || 0;

/**
 * A small move, which Back does not retrace.
 * @param {Record<string, string | number>} changes An empty text removes the name.
 */
export function step(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") place.delete(name);
    else place.set(name, String(value));
  }
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => writeAddress("replaceState"), ADDRESS_DELAY);
  onMove();
}

/** @param {Record<string, string | number>} changes */
export function jump(changes) {
  writeAddress("replaceState");
  step(changes);
  // In a notebook's frame, Back belongs to the notebook.
  if (window.top === window) writeAddress("pushState");
}

/** @param {() => void} listener */
export function followPlace(listener) {
  onMove = listener;
  addEventListener("popstate", () => {
    clearTimeout(addressTimer);
    place = readAddress();
    listener();
  });
  listener();
}
