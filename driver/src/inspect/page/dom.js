// Text only ever enters the page through textContent, so it stays text.

/** @param {string} id */
export function find(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element ${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 */
export function make(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @type {Record<string, number>} */
const KEY_STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 20,
  PageUp: -20,
  End: Infinity,
  Home: -Infinity,
};

/**
 * @param {HTMLElement} element
 * @param {(rows: number) => void} move
 */
export function onArrowKeys(element, move) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(KEY_STEPS, event.key)) return;
    event.preventDefault();
    move(KEY_STEPS[event.key]);
  });
}

/**
 * Scrolls the box alone, and not a notebook around the page.
 * @param {HTMLElement} box
 * @param {Element} element
 */
export function scrollWithin(box, element, margin = 40) {
  const [outer, inner] = [box.getBoundingClientRect(), element.getBoundingClientRect()];
  const bottom = outer.top + box.clientHeight;
  if (inner.top >= outer.top && inner.bottom <= bottom) return;
  const isJustBelow = inner.top > outer.top && inner.top < bottom + margin;
  box.scrollTop += isJustBelow ? inner.bottom - bottom : inner.top - outer.top - margin;
}

/** @type {(value: number, length: number) => number} */
export const clamp = (value, length) => Math.max(0, Math.min(value, length - 1));
