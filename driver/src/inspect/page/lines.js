// A list of lines that the mouse or the keyboard selects from. Only what is near the screen is laid out.

import { colour } from "./colour.js";
import { clamp, find, make, onArrowKeys, scrollWithin } from "./dom.js";
import { placeText } from "./place.js";

/**
 * @typedef {object} Row
 * @property {string} text
 * @property {string} [kind] Its classes.
 * @property {string} [margin] What stands before it, such as its number.
 * @property {boolean} [startsInComment]
 * @property {{text: string, kind: string}} [above]
 * @property {{text: string, kind: string}} [below]
 */

const CHUNK_ROWS = 100;
const ROW_PIXELS = 18;

export class Lines {
  /** @type {Row[]} */
  rows = [];
  selected = -1;
  /** The row at which the keyboard starts. */
  start = 0;
  /** @type {Record<string, string>} */
  #names = {};
  /** @type {Set<number>} */
  #lit = new Set();
  /** @type {HTMLElement[]} */
  #chunks = [];
  #style = "";

  /**
   * @param {string} id
   * @param {import("./colour.js").Language} language
   * @param {(index: number) => void} onChoose
   */
  constructor(id, language, onChoose = () => {}) {
    this.box = Object.assign(find(id), { role: "listbox", tabIndex: 0 });
    this.language = language;
    this.onChoose = onChoose;
    this.watcher = new IntersectionObserver(
      (seen) =>
        seen.forEach(
          (it) =>
            it.isIntersecting &&
            this.#fill(this.#chunks.indexOf(/** @type {HTMLElement} */ (it.target))),
        ),
      { root: this.box, rootMargin: "400px" },
    );
    onArrowKeys(this.box, (rows) => {
      const isNew = this.selected < 0 && Number.isFinite(rows);
      this.choose(isNew ? this.start : this.selected + rows);
    });
    this.box.addEventListener("click", ({ target }) => {
      const row = /** @type {Element} */ (target).closest("[role=option]");
      if (row) this.choose(Number(row.id.split("-").pop()) - 1);
    });
  }

  /**
   * @param {Row[]} rows
   * @param {Record<string, string>} names
   */
  show(rows, names = {}) {
    [this.rows, this.#names, this.selected, this.#lit] = [rows, names, -1, new Set()];
    this.watcher.disconnect();
    this.#chunks = Array.from({ length: Math.ceil(rows.length / CHUNK_ROWS) }, (_, index) => {
      const chunk = make("div");
      chunk.style.minHeight = `${ROW_PIXELS * Math.min(CHUNK_ROWS, rows.length - index * CHUNK_ROWS)}px`;
      this.watcher.observe(chunk);
      return chunk;
    });
    this.box.replaceChildren(...this.#chunks);
    this.box.scrollTo(0, 0);
    this.#fill(0);
  }

  /** Draws the rows again if the search or the form of names has changed. */
  refresh() {
    const style = JSON.stringify([placeText("find"), placeText("mangled")]);
    if (style === this.#style) return;
    this.#style = style;
    this.#chunks.forEach((chunk, index) => chunk.firstChild && this.#draw(index));
  }

  /** @param {number} index */
  textOf(index) {
    const { text } = this.rows[index];
    return placeText("mangled") ? text : text.replace(/_Z\w+/g, (it) => this.#names[it] ?? it);
  }

  /** @param {number} wanted */
  choose(wanted) {
    if (this.rows.length === 0) return;
    this.select(clamp(wanted, this.rows.length));
    this.onChoose(this.selected);
  }

  /** @param {number} index Nothing is selected if there is no such row. */
  select(index) {
    if (index === this.selected) return;
    this.box.querySelector("[aria-selected=true]")?.removeAttribute("aria-selected");
    this.selected = index in this.rows ? index : -1;
    const row = this.reveal(this.selected);
    row?.setAttribute("aria-selected", "true");
    this.box.setAttribute("aria-activedescendant", row?.id ?? "");
  }

  /** @param {number[]} indices */
  light(indices) {
    this.box.querySelectorAll(".lit").forEach((row) => row.classList.remove("lit"));
    this.#lit = new Set(indices);
    indices.forEach((index) => this.#element(index)?.classList.add("lit"));
  }

  /** @param {number} index */
  reveal(index) {
    if (!(index in this.rows)) return undefined;
    // Its neighbours too, which would move it when they get their true heights.
    [-1, 0, 1].forEach((next) => this.#fill(Math.floor(index / CHUNK_ROWS) + next));
    const row = this.#element(index);
    if (row) scrollWithin(this.box, row);
    return row;
  }

  /** @param {number} index */
  #element(index) {
    return document.getElementById(`${this.box.id}-${index + 1}`);
  }

  /** @param {number} chunk */
  #fill(chunk) {
    if (this.#chunks[chunk]?.firstChild === null) this.#draw(chunk);
  }

  /** @param {number} chunk */
  #draw(chunk) {
    const first = chunk * CHUNK_ROWS;
    const elements = this.rows.slice(first, first + CHUNK_ROWS).flatMap((row, offset) => {
      const [index, element] = [first + offset, make("div", "", `row ${row.kind ?? ""}`)];
      Object.assign(element, { id: `${this.box.id}-${index + 1}`, role: "option" });
      element.ariaSelected = index === this.selected ? "true" : null;
      element.classList.toggle("lit", this.#lit.has(index));
      if (row.margin) element.dataset.margin = row.margin;
      element.append(paint(this.textOf(index), this.language, row.startsInComment));
      const [above, below] = [row.above, row.below].map((it) =>
        it ? [make("div", it.text, it.kind)] : [],
      );
      return [...above, element, ...below];
    });
    this.#chunks[chunk].replaceChildren(...elements);
  }
}

/**
 * A line in its colours, with what the search finds marked.
 * @param {string} text
 * @param {import("./colour.js").Language} language
 */
function paint(text, language, startsInComment = false) {
  const [code, sought] = [make("code"), placeText("find").toLowerCase()];
  const at = sought ? text.toLowerCase().indexOf(sought) : -1;
  const [from, to] = at < 0 ? [0, 0] : [at, at + sought.length];
  let start = 0;
  for (const [piece, kind] of colour(text, language, startsInComment)) {
    const cut = (/** @type {number} */ position) => Math.max(position - start, 0);
    const found = piece.slice(cut(from), cut(to));
    const holder = kind ? code.appendChild(make("span", "", kind)) : code;
    if (found) holder.append(piece.slice(0, cut(from)), make("mark", found), piece.slice(cut(to)));
    else holder.append(piece);
    start += piece.length;
  }
  return code;
}
