// What the driver wrote into the page.

import { find } from "./dom.js";

/** @typedef {{threads: number, percent: number, limit: string}} Occupancy */
/**
 * @typedef {object} Resources
 * @property {number} registers
 * @property {number} sharedBytes
 * @property {number} stackBytes
 * @property {number} spillStoreBytes
 * @property {number} spillLoadBytes
 * @property {Occupancy[]} occupancy
 */
/** @typedef {Record<string, number>} Counts */
/**
 * @typedef {object} ProfiledKernel
 * @property {string} name
 * @property {number} launches
 * @property {{percent: number, limit: string}} occupancy
 * @property {{operations: number, bytes: number, peak_operations_per_second: number, seconds: number, bound: string}} model
 * @property {Counts[]} lines
 */
/** @typedef {{card: {name: string, bytes_per_second: number}, kernels: ProfiledKernel[]}} Profile */
/** @typedef {{name: string, resources: ?Resources, lines: number[], code: number}} Code */
/**
 * @typedef {object} Step
 * @property {string} side
 * @property {string} name
 * @property {string} summary
 * @property {number} milliseconds
 * @property {number} added
 * @property {number} removed
 * @property {?number} difference
 */
/**
 * @typedef {object} Page
 * @property {string} architecture
 * @property {{name: string, lines: string[]}[]} sources
 * @property {("nothing" | "unreached" | "host" | "optimised")[]} fates
 * @property {Code[]} functions
 * @property {?Profile} profile
 * @property {number} host
 * @property {Step[]} steps
 * @property {string[]} parts
 */

/**
 * @typedef {object} View
 * @property {import("./lines.js").Lines[]} [lists] Those that the search looks in.
 * @property {{arrange: () => number}} [table]
 * @property {() => Promise<void>} [follow] Shows what the place says.
 */

/** @type {Page} */
export const page = JSON.parse(find("data").textContent);

/**
 * @template T
 * @param {number} part
 * @returns {Promise<{contents: T, names: Record<string, string>}>}
 */
export function unpack(part) {
  const text = atob(page.parts[part]);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}
