// The Kernels view: what each kernel uses of a GPU.

import { showFunction } from "./code.js";
import { page } from "./data.js";
import { make } from "./dom.js";
import { Table } from "./table.js";

/** @returns {import("./data.js").View} */
export function kernelsView() {
  const kernels = page.functions.flatMap(({ name, resources }, index) =>
    resources ? [{ name, index, ...resources }] : [],
  );
  /** @type {import("./table.js").Column<(typeof kernels)[0]>[]} */
  const columns = [
    { title: "Kernel", value: (it) => it.name, show: (it) => make("span", it.name, "link") },
    { title: "Registers", value: (it) => it.registers },
    { title: "Shared bytes", value: (it) => it.sharedBytes },
    { title: "Stack bytes", value: (it) => it.stackBytes },
    {
      title: "Spill bytes, stored / loaded",
      value: (it) => it.spillStoreBytes + it.spillLoadBytes,
      show: (it) => `${it.spillStoreBytes} / ${it.spillLoadBytes}`,
    },
    {
      title: "Occupancy",
      value: (it) => Math.max(0, ...it.occupancy.map(({ percent }) => percent)),
      show: (it) => it.occupancy.map(describeOccupancy).join(" · "),
    },
  ];
  return { table: new Table("resources", columns, kernels, (it) => showFunction(it.index)) };
}

/** @param {import("./data.js").Occupancy} occupancy */
function describeOccupancy({ threads, percent, limit }) {
  return `${threads}: ${percent}%${percent < 100 ? ` (${limit})` : ""}`;
}
