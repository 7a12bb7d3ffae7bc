// The Phases view: where the time went, and what each phase changed.

import { page, unpack } from "./data.js";
import { find, make } from "./dom.js";
import { Lines } from "./lines.js";
import { jump, placeText } from "./place.js";
import { Table } from "./table.js";

/** @typedef {import("./data.js").Step} Step */

/** @type {Record<string, string>} */
const CHANGES = { "+": "added", "-": "removed" };

/** @returns {import("./data.js").View} */
export function stepsView() {
  const longest = Math.max(...page.steps.map((it) => it.milliseconds));
  /** @param {Step} it */
  const bar = ({ milliseconds }) => {
    const element = make("div", milliseconds.toFixed(2), "bar");
    element.style.setProperty("--share", `${(100 * milliseconds) / longest}%`);
    return element;
  };
  /** @type {import("./table.js").Column<Step>[]} */
  const columns = [
    { title: "Side", value: (it) => it.side },
    { title: "Step", value: (it) => it.name },
    { title: "Milliseconds", value: (it) => it.milliseconds, show: bar },
    {
      title: "Lines",
      value: (it) => it.added + it.removed,
      show: ({ added, removed }) => (added + removed > 0 ? `+${added} −${removed}` : ""),
    },
  ];
  const nameOf = (/** @type {Step} */ it) => `${it.side}:${it.name}`;
  const table = new Table("steps", columns, page.steps, (it) => jump({ phase: nameOf(it) }));
  const difference = new Lines("difference", "ir");

  /** @type {Step | undefined} */
  let shown;
  const follow = async () => {
    const named = page.steps.findLast((it) => nameOf(it) === placeText("phase"));
    const chosen = named ?? page.steps.find((it) => it.added > 0) ?? page.steps[0];
    if (chosen === shown) return;
    table.mark((shown = chosen));
    find("phase-summary").textContent = `${chosen.name} ${chosen.summary}`;
    if (chosen.difference === null) return difference.show(remark("It does not work on the IR."));
    /** @type {{contents: string[], names: Record<string, string>}} */
    const { contents, names } = await unpack(chosen.difference);
    const rows = contents.map((line) =>
      line.startsWith("@@")
        ? { text: line.slice(3), kind: "hunk" }
        : { text: line.slice(1), margin: line[0], kind: CHANGES[line[0]] },
    );
    const nothing = "No change to the code. Source positions are not compared.";
    difference.show(rows.length > 0 ? rows : remark(nothing), names);
  };
  return { lists: [difference], table, follow };
}

/** @param {string} text */
const remark = (text) => [{ text, kind: "hunk" }];
