// The reader's choices of layout: what is shown, how it is wrapped, and how large each pane is.

import { make } from "./dom.js";
import { placeText, step } from "./place.js";

const LEAST_PIXELS = 60;
const KEY_PIXELS = 40;

/** Each box has its name in the address while it differs from how the page opens. */
const switches = /** @type {HTMLInputElement[]} */ ([
  ...document.querySelectorAll("[data-switch]"),
]);

export function preparePanes() {
  for (const box of switches) {
    box.addEventListener("change", () => {
      step({ [box.dataset.switch ?? ""]: box.checked === box.defaultChecked ? "" : 1 });
    });
  }
  for (const pane of document.querySelectorAll(".split > * + *")) pane.before(makeDivider());
}

export function arrangePanes() {
  for (const box of switches) {
    const name = box.dataset.switch ?? "";
    box.checked = box.defaultChecked !== Boolean(placeText(name));
    document.body.classList.toggle(name, box.checked !== box.defaultChecked);
  }
  for (const divider of /** @type {NodeListOf<HTMLElement>} */ (
    document.querySelectorAll(".divider")
  )) {
    const [before, after] = neighbours(divider);
    divider.hidden = !before || after !== divider.nextElementSibling;
  }
}

/**
 * The nearest panes on either side that are shown.
 * @param {HTMLElement} divider
 */
function neighbours(divider) {
  const all = /** @type {HTMLElement[]} */ ([...(divider.parentElement?.children ?? [])]);
  const isPane = (/** @type {HTMLElement} */ it) =>
    !it.role && getComputedStyle(it).display !== "none";
  const at = all.indexOf(divider);
  return [all.slice(0, at).findLast(isPane), all.slice(at).find(isPane)];
}

function makeDivider() {
  const divider = Object.assign(make("div", "", "divider"), {
    role: "separator",
    tabIndex: 0,
    ariaLabel: "Resize",
  });
  /** @type {(x: number, y: number) => void} */
  const move = (x, y) => {
    const [before, after] = neighbours(divider);
    if (!before || !after) return;
    const isStacked = divider.offsetWidth > divider.offsetHeight;
    const [one, other] = [before, after].map((it) =>
      isStacked ? it.offsetHeight : it.offsetWidth,
    );
    const share = [before, after].reduce(
      (sum, it) => sum + Number(getComputedStyle(it).flexGrow),
      0,
    );
    const size = Math.max(
      LEAST_PIXELS,
      Math.min(one + (isStacked ? y : x), one + other - LEAST_PIXELS),
    );
    before.style.flexGrow = String((share * size) / (one + other));
    after.style.flexGrow = String(share - Number(before.style.flexGrow));
  };
  divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    const { x, y } = divider.getBoundingClientRect();
    if (divider.hasPointerCapture(pointerId)) move(clientX - x, clientY - y);
  });
  divider.addEventListener("keydown", ({ key }) => {
    if (!key.startsWith("Arrow")) return;
    const distance = ["ArrowLeft", "ArrowUp"].includes(key) ? -KEY_PIXELS : KEY_PIXELS;
    move(distance, distance);
  });
  return divider;
}
