// Finds a text in the lines of the view that is shown. Enter goes to the next.

import { find } from "./dom.js";
import { placeText, step } from "./place.js";

export const searchField = /** @type {HTMLInputElement} */ (find("search"));

/** @type {[import("./lines.js").Lines, number][]} */
let hits = [];
let currentHit = -1;
/** @type {unknown[]} */
let searched = [];

export function prepareSearch() {
  searchField.addEventListener("input", () => step({ find: searchField.value }));
  searchField.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key !== "Enter" || hits.length === 0) return;
    currentHit =
      (shiftKey ? Math.max(currentHit, 0) - 1 + hits.length : currentHit + 1) % hits.length;
    const [list, index] = hits[currentHit];
    list.choose(index);
    list.box
      .querySelector("[aria-selected=true] mark")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
    find("hits").textContent = `${currentHit + 1} of ${hits.length}`;
  });
}

/**
 * @param {import("./lines.js").Lines[]} lists
 * @param {number} tableRows Those that the search has left in the view's table.
 */
export function search(lists, tableRows) {
  const sought = placeText("find").toLowerCase();
  if (searchField.value !== placeText("find")) searchField.value = placeText("find");
  lists.forEach((list) => list.refresh());
  const shown = lists.filter((list) => list.box.checkVisibility());
  const subject = [sought, placeText("mangled"), tableRows, ...shown.map((list) => list.rows)];
  if (subject.length === searched.length && subject.every((it, at) => it === searched[at])) return;
  [searched, hits, currentHit] = [subject, [], -1];
  for (const list of sought ? shown : []) {
    for (const index of list.rows.keys()) {
      if (list.textOf(index).toLowerCase().includes(sought)) hits.push([list, index]);
    }
  }
  find("hits").textContent = sought ? `${hits.length + tableRows} found` : "";
}
