// The Profile view, and a run's counts for each source line.

import { page } from "./data.js";
import { find, make } from "./dom.js";
import { Table } from "./table.js";

/** @typedef {import("./data.js").Profile} Profile */

const COUNTS = [
  "global_requests",
  "global_sectors",
  "shared_requests",
  "shared_wavefronts",
  "branches",
  "divergent_branches",
  "warp_instructions",
];

/** What to say below each source line that ran, by its number. */
export function describeCounts() {
  const all = page.profile?.kernels.flatMap((kernel) => kernel.lines) ?? [];
  const lines = [...Map.groupBy(all, (counts) => counts.line)].map(([line, parts]) => {
    const sum = (/** @type {string} */ name) => parts.reduce((total, it) => total + it[name], 0);
    /** @type {(space: string, unit: string) => string | 0} */
    const each = (space, unit) => {
      const requests = sum(`${space}_requests`);
      return requests ? `${(sum(`${space}_${unit}`) / requests).toFixed(1)} ${unit} a request` : 0;
    };
    const texts = [
      `${sum("warp_instructions")} instructions`,
      each("global", "sectors"),
      each("shared", "wavefronts"),
      sum("divergent_branches") && `${sum("divergent_branches")} divergent`,
    ];
    const waste =
      sum("wasted_read_sectors") + sum("wasted_written_sectors") + sum("bank_conflicts");
    const note = {
      text: texts.filter(Boolean).join(" · "),
      kind: waste ? "counts wasteful" : "counts",
    };
    return /** @type {const} */ ([line, note]);
  });
  return new Map(lines);
}

/** @returns {import("./data.js").View} */
export function profileView() {
  if (!page.profile) {
    find("roofline-title").textContent =
      "Run with CLEAVE_PROFILE=FILE, and pass --inspect-profile FILE";
    return {};
  }
  const { card, kernels } = page.profile;
  find("roofline-title").textContent = `Roofline of the ${card.name}: a model, not a measurement`;
  drawRoofline(page.profile);
  for (const { name, launches, occupancy, model } of kernels) {
    const time = `${launches} × ${(model.seconds * 1e6).toFixed(3)} µs`;
    const text = `${name}: ${time}, bound by ${model.bound}; occupancy ${occupancy.percent}% (${occupancy.limit})`;
    find("legend").append(make("li", text));
  }
  const sources = page.sources.flatMap(({ lines }) =>
    lines.map((text, at) => `${at + 1}  ${text.trim()}`),
  );
  const items = kernels.flatMap(({ lines }, index) =>
    lines.map((counts) => ({ kernel: index + 1, counts })),
  );
  /** @type {import("./table.js").Column<(typeof items)[0]>[]} */
  const columns = [
    { title: "Kernel", value: ({ kernel }) => String(kernel) },
    { title: "Line", value: ({ counts }) => sources[counts.line - 1] ?? "elsewhere" },
  ];
  for (const name of COUNTS)
    columns.push({ title: name.replace("_", " "), value: ({ counts }) => counts[name] });
  return { table: new Table("counts", columns, items) };
}

/**
 * Both axes are logarithmic. A kernel with no arithmetic lies on the lower edge.
 * @param {Profile} profile
 */
function drawRoofline({ card, kernels }) {
  const scale = (/** @type {number} */ value, /** @type {number} */ least) =>
    Math.min(Math.max(Math.log10(value) - least || 0, 0), 6) / 6;
  const x = (/** @type {number} */ intensity) => 50 + 410 * scale(intensity, -2);
  const y = (/** @type {number} */ rate) => 320 - 300 * scale(rate, 9);
  /** @type {(tag: string, attributes: object, text?: string) => void} */
  const draw = (tag, attributes, text = "") => {
    const element = document.createElementNS(find("roofline").namespaceURI, tag);
    Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
    element.textContent = text;
    find("roofline").append(element);
  };
  for (let step = 0; step <= 6; step++) {
    const [intensity, rate] = [10 ** step / 100, 10 ** (step + 9)];
    draw("path", { class: "grid", d: `M${x(intensity)} 20V320M50 ${y(rate)}H460` });
    draw("text", { x: x(intensity), y: 334 }, String(intensity));
    draw("text", { x: 26, y: y(rate) + 4 }, String(rate / 1e12));
  }
  draw("text", { x: 255, y: 352 }, "operations a byte");
  draw("text", { x: 70, y: 12 }, "10¹² operations a second");
  for (const peak of new Set(kernels.map(({ model }) => model.peak_operations_per_second))) {
    const corner = x(peak / card.bytes_per_second);
    draw("path", {
      class: "roof",
      d: `M50 ${y(card.bytes_per_second / 100)}L${corner} ${y(peak)}H460`,
    });
  }
  kernels.forEach(({ model: { operations, bytes, seconds } }, index) => {
    const [cx, cy] = [x(operations / bytes), y(operations / seconds)];
    draw("circle", { cx, cy, r: 4 });
    draw("text", { x: cx + 11, y: cy + 4 }, String(index + 1));
  });
}
