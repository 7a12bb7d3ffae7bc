// The Code view: the source beside one function's IR, PTX and SASS.

import { findComments } from "./colour.js";
import { page, unpack } from "./data.js";
import { clamp, find, make } from "./dom.js";
import { Lines } from "./lines.js";
import { jump, placeNumber, placeText, step } from "./place.js";
import { describeCounts } from "./profile.js";

/** @typedef {[text: string, sourceLines: number[]]} Generated */

const OUTPUTS = /** @type {const} */ (["ir", "ptx", "sass"]);
const FATES = {
  nothing:
    "no code: a declaration, a template that is not used, or text that the preprocessor left out",
  unreached: "no device code: no kernel reaches this line",
  host: "no device code: this line runs on the host",
  optimised: "no code of its own: the optimiser removed it, or merged it into another line's",
};

/** @param {number} index */
export function showFunction(index) {
  const { lines } = page.functions[index];
  const line = lines.includes(placeNumber("line")) ? placeNumber("line") : (lines[0] ?? "");
  jump({ view: "code", function: index, line, pane: "", row: "" });
}

const chosenFunction = () => clamp(placeNumber("function"), page.functions.length);

/** @returns {import("./data.js").View} */
export function codeView() {
  const chooser = /** @type {HTMLSelectElement} */ (find("function"));
  page.functions.forEach(({ name }) => chooser.append(make("option", name)));
  chooser.addEventListener("change", () => showFunction(chooser.selectedIndex));

  const source = new Lines("source", "cuda", (index) => {
    const has = (/** @type {{lines: number[]}} */ code) => code.lines.includes(index + 1);
    const holder = page.functions.findIndex(has);
    const stays = holder < 0 || has(page.functions[chosenFunction()]);
    step({ line: index + 1, pane: "", row: "", ...(stays ? {} : { function: holder }) });
  });
  source.show(sourceRows());

  /** @type {Generated[][]} */
  let code = [[], [], []];
  let shown = -1;
  const outputs = OUTPUTS.map(
    (pane, at) =>
      new Lines(pane, pane, (row) => step({ pane, row: row + 1, line: code[at][row][1][0] ?? "" })),
  );

  const follow = async () => {
    while (page.functions.length > 0 && shown !== chosenFunction()) {
      chooser.selectedIndex = shown = chosenFunction();
      const { contents, names } = await unpack(page.functions[shown].code);
      code = contents;
      outputs.forEach((list, at) =>
        list.show(
          code[at].map(([text, lines]) => ({ text, kind: lines.length ? "linked" : "" })),
          names,
        ),
      );
    }
    const line = placeNumber("line") || (placeText("pane") ? 0 : page.functions[shown]?.lines[0]);
    source.select(line - 1);
    const counts = outputs.map((list, at) => {
      const lit = [...code[at].keys()].filter((row) => code[at][row][1].includes(line));
      const isChosen = placeText("pane") === OUTPUTS[at];
      list.light(lit);
      list.select(isChosen ? placeNumber("row") - 1 : -1);
      if (!isChosen) list.start = list.reveal(lit[0]) ? lit[0] : 0;
      return lit.length;
    });
    find("matches").textContent = explain(source.rows[line - 1], page.fates[line - 1], counts);
  };
  return { lists: [source, ...outputs], follow };
}

/** @returns {import("./lines.js").Row[]} */
function sourceRows() {
  const [linked, counts] = [
    new Set(page.functions.flatMap((code) => code.lines)),
    describeCounts(),
  ];
  let number = 0;
  return page.sources.flatMap(({ name, lines }) => {
    const comments = findComments(lines);
    return lines.map((text, index) => ({
      text,
      margin: String(index + 1),
      kind: linked.has(++number) ? "linked" : "",
      startsInComment: comments[index],
      above: index === 0 && page.sources.length > 1 ? { text: name, kind: "note" } : undefined,
      below: counts.get(number),
    }));
  });
}

/**
 * @param {import("./lines.js").Row | undefined} row
 * @param {keyof typeof FATES} fate
 * @param {number[]} counts
 */
function explain(row, fate, [ir, ptx, sass]) {
  if (!row) return page.functions.length > 0 ? "" : "no device code";
  if (ir + ptx + sass > 0) return `${ir} IR, ${ptx} PTX, ${sass} SASS`;
  if (row.kind) return "its code is in another function";
  const isBlank = row.startsInComment || /^\s*($|\/[/*])/.test(row.text);
  return fate === "nothing" && isBlank ? "no code: a comment or a blank line" : FATES[fate];
}
