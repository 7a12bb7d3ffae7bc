// A table that sorts by any column, shows only what the search finds, and lets a row be chosen.

import { clamp, find, make, onArrowKeys, scrollWithin } from "./dom.js";
import { placeNumber, placeText, step } from "./place.js";

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: T) => string | number} value What it is sorted by.
 * @property {(item: T) => string | HTMLElement} [show]
 */

/** @template T */
export class Table {
  #order = "";

  /**
   * @param {string} id
   * @param {Column<T>[]} columns
   * @param {T[]} items
   * @param {(item: T) => void} [onChoose]
   */
  constructor(id, columns, items, onChoose) {
    const table = /** @type {HTMLTableElement} */ (find(id));
    this.columns = columns;
    // In the address, a column's number from 1, and negative for falling order.
    this.key = `sort-${id}`;
    this.headings = columns.map((column, index) => {
      const [heading, number] = [make("th"), index + 1];
      const isNumeric = items.length > 0 && typeof column.value(items[0]) === "number";
      const first = isNumeric ? -number : number;
      heading.appendChild(make("button", column.title)).addEventListener("click", () => {
        const now = placeNumber(this.key);
        step({ [this.key]: now === first ? -first : now === -first ? "" : first });
      });
      return heading;
    });
    table
      .createTHead()
      .insertRow()
      .append(...this.headings);
    this.body = table.createTBody();
    this.rows = items.map((item) => {
      const row = make("tr");
      for (const { value, show } of columns) {
        const cell = row.insertCell();
        cell.className = typeof value(item);
        cell.append(show?.(item) ?? String(value(item)));
      }
      if (onChoose) row.addEventListener("click", () => onChoose(item));
      return { item, row };
    });
    if (onChoose) this.#takeKeys();
  }

  /** Puts the rows in the order that the place asks for. Returns how many are shown. */
  arrange() {
    const [sort, sought] = [placeNumber(this.key), placeText("find").toLowerCase()];
    if (this.#order !== `${sort} ${sought}`) {
      this.#order = `${sort} ${sought}`;
      const value = this.columns[Math.abs(sort) - 1]?.value ?? (() => 0);
      const rows = this.rows.filter(({ row }) => row.textContent.toLowerCase().includes(sought));
      rows.sort((one, other) => Math.sign(sort) * compare(value(one.item), value(other.item)));
      this.body.replaceChildren(...rows.map(({ row }) => row));
      this.headings.forEach((heading, index) => {
        const direction = sort > 0 ? "ascending" : "descending";
        heading.ariaSort = index + 1 === Math.abs(sort) ? direction : null;
      });
    }
    return this.body.rows.length;
  }

  /** @param {T} chosen */
  mark(chosen) {
    this.rows.forEach(({ item, row }) => row.classList.toggle("chosen", item === chosen));
  }

  /** The arrow keys move from row to row, and Enter chooses one. */
  #takeKeys() {
    this.body.tabIndex = 0;
    onArrowKeys(this.body, (distance) => {
      const rows = [...this.body.rows];
      const row =
        rows[clamp(rows.findIndex((it) => it === document.activeElement) + distance, rows.length)];
      if (!row) return;
      row.tabIndex = -1;
      row.focus({ preventScroll: true });
      scrollWithin(/** @type {HTMLElement} */ (this.body.closest(".scrolls")), row);
    });
    this.body.addEventListener("keydown", ({ key, target }) => {
      if (key === "Enter") /** @type {HTMLElement} */ (target).click();
    });
  }
}

/** @type {(one: string | number, other: string | number) => number} */
function compare(one, other) {
  if (typeof one === "number" && typeof other === "number") return one - other;
  return String(one).localeCompare(String(other), "en", { numeric: true });
}
