// The Host module view: the host's IR, with what cleavecc added marked and explained.

import { page, unpack } from "./data.js";
import { Lines } from "./lines.js";
import { placeNumber, step } from "./place.js";

/** @returns {import("./data.js").View} */
export function hostView() {
  /** @type {number[]} */
  const starts = [];
  const code = new Lines("host-ir", "ir", (row) => step({ host: row + 1 }));
  const additions = new Lines("additions", "ir", (index) => code.choose(starts[index]));

  const load = async () => {
    /** @type {{contents: [text: string, note: ?string][], names: Record<string, string>}} */
    const { contents, names } = await unpack(page.host);
    let isInAddition = false;
    const rows = contents.map(([text, note], index) => {
      if (note) starts.push(index);
      const kind = note || isInAddition ? "generated" : "";
      isInAddition = Boolean(kind) && text !== "}" && !text.startsWith("@");
      return { text, kind, above: note ? { text: note, kind: "note" } : undefined };
    });
    code.show(rows, names);
    additions.show(
      starts.map((at) => ({ text: /@[^ (]+/.exec(rows[at].text)?.[0] ?? "" })),
      names,
    );
  };
  const follow = async () => {
    if (code.rows.length === 0) await load();
    code.select(placeNumber("host") ? placeNumber("host") - 1 : starts[0]);
    additions.select(starts.findLastIndex((start) => start <= code.selected));
  };
  return { lists: [additions, code], follow };
}
