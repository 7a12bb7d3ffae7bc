// Builds the page from its data. Text only ever enters through textContent, so it stays text.

/** @typedef {[text: string, sourceLines: number[]]} Row */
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
/** @typedef {{name: string, resources: ?Resources, ir: Row[], ptx: Row[], sass: Row[]}} Code */
/**
 * @typedef {object} Phase
 * @property {string} side
 * @property {string} name
 * @property {string} summary
 * @property {number} milliseconds
 * @property {number} added
 * @property {number} removed
 * @property {string[]} difference
 */
/**
 * @typedef {object} Page
 * @property {string} architecture
 * @property {{name: string, lines: string[]}[]} sources
 * @property {Code[]} functions
 * @property {{text: string, note: ?string}[]} host
 * @property {Phase[]} phases
 */

/** @type {Page} */
const page = JSON.parse(find("data").textContent);
const PANES = /** @type {const} */ (["ir", "ptx", "sass"]);
const tabs = [...document.querySelectorAll("[role=tab]")];
const chooser = /** @type {HTMLSelectElement} */ (find("function"));

/**
 * A view is built when it is first shown, which keeps a large page quick to open.
 * @type {Map<string, () => void>}
 */
const unbuilt = new Map([
  ["code", buildCode],
  ["kernels", buildKernels],
  ["host", buildHost],
  ["phases", buildPhases],
]);

document.title = find("title").textContent = `${page.sources[0].name} for ${page.architecture}`;
tabs.forEach((tab, index) => tab.addEventListener("click", () => showView(index)));
document.addEventListener("keydown", (event) => {
  const index = ["1", "2", "3", "4"].indexOf(event.key);
  if (index >= 0 && !event.ctrlKey && !event.metaKey && !event.altKey) showView(index);
});
showView(0);

/** @param {number} chosen */
function showView(chosen) {
  const views = tabs.map((tab) => find(tab.getAttribute("aria-controls") ?? ""));
  views.forEach((view, index) => {
    view.hidden = index !== chosen;
    tabs[index].ariaSelected = String(index === chosen);
  });
  const view = views[chosen];
  unbuilt.get(view.id)?.();
  unbuilt.delete(view.id);
  /** @type {?HTMLElement} */ (view.querySelector("[role=listbox], button"))?.focus();
}

function buildCode() {
  const linesOf = page.functions.map(
    (code) => new Set(PANES.flatMap((pane) => code[pane].flatMap(([, lines]) => lines))),
  );
  const linked = new Set(linesOf.flatMap((lines) => [...lines]));
  /** @type {HTMLElement[]} */
  const options = [];
  for (const source of page.sources) {
    if (page.sources.length > 1) find("source").append(make("div", source.name, "file"));
    source.lines.forEach((text, index) => {
      const option = make("div", text, linked.has(options.length + 1) ? "linked" : "");
      option.dataset.line = String(index + 1);
      options.push(option);
      find("source").append(option);
    });
  }

  let selected = 0;
  const light = () => {
    const counts = PANES.map((pane) => {
      const rows = page.functions[chooser.selectedIndex]?.[pane] ?? [];
      const elements = [...find(pane).children];
      const lit = elements.filter((row, at) =>
        row.classList.toggle("lit", rows[at][1].includes(selected)),
      );
      lit[0]?.scrollIntoView({ block: "start" });
      return lit.length;
    });
    const [ir, ptx, sass] = counts;
    find("matches").textContent = selected ? `${ir} IR, ${ptx} PTX, ${sass} SASS` : "";
  };
  const select = makeListbox(find("source"), options, (index) => {
    selected = index + 1;
    const holder = linesOf.findIndex((lines) => lines.has(selected));
    if (holder >= 0 && !linesOf[chooser.selectedIndex].has(selected)) showFunction(holder);
    light();
  });

  fill(
    chooser,
    page.functions.map((code) => make("option", code.name)),
  );
  chooser.addEventListener("change", () => {
    const lines = [...linesOf[chooser.selectedIndex]];
    showFunction(chooser.selectedIndex);
    if (lines.includes(selected) || lines.length === 0) light();
    else select(lines[0] - 1);
  });
  for (const pane of PANES) {
    find(pane).addEventListener("click", ({ target }) => {
      const at = [...find(pane).children].findIndex((row) => row === target);
      const line = page.functions[chooser.selectedIndex]?.[pane][at]?.[1][0];
      if (line) select(line - 1);
    });
  }
  if (page.functions.length > 0) {
    chooser.dispatchEvent(new Event("change"));
  } else {
    find("matches").textContent = "no device code";
  }
}

/** @param {number} index */
function showFunction(index) {
  chooser.selectedIndex = index;
  for (const pane of PANES) {
    const rows = page.functions[index][pane];
    fill(
      find(pane),
      rows.map(([text, lines]) => make("div", text, lines.length ? "linked" : "")),
    );
  }
}

function buildKernels() {
  page.functions.forEach(({ name, resources }, index) => {
    if (!resources) return;
    const link = make("button", name);
    link.addEventListener("click", () => {
      showView(0);
      chooser.selectedIndex = index;
      chooser.dispatchEvent(new Event("change"));
    });
    const occupancy = resources.occupancy.map(
      ({ threads, percent, limit }) =>
        `${threads}: ${percent}%${percent < 100 ? ` (${limit})` : ""}`,
    );
    const figures = [
      resources.registers,
      resources.sharedBytes,
      resources.stackBytes,
      `${resources.spillStoreBytes} / ${resources.spillLoadBytes}`,
      occupancy.join(" · "),
    ];
    const row = make("tr", "");
    row.appendChild(make("td", "")).append(link);
    row.append(...figures.map((figure) => make("td", String(figure))));
    find("resources").append(row);
  });
}

function buildHost() {
  /** @type {HTMLElement[][]} */
  const [rows, notes, options] = [[], [], []];
  let isInAddition = false;
  for (const { text, note } of page.host) {
    if (note) {
      notes.push(make("div", note, "note"));
      rows.push(notes[notes.length - 1]);
      options.push(make("div", /@[^ (]+/.exec(text)?.[0] ?? text));
      isInAddition = true;
    }
    rows.push(make("div", text, isInAddition ? "generated" : ""));
    if (text === "}" || text.startsWith("@")) isInAddition = false;
  }
  fill(find("host-ir"), rows);
  fill(find("additions"), options);
  makeListbox(find("additions"), options, (index) => notes[index].scrollIntoView())(0);
}

function buildPhases() {
  const options = page.phases.map(({ side, name, milliseconds, added, removed }) => {
    const change = added + removed > 0 ? `+${added} −${removed}` : "";
    const time = milliseconds.toFixed(2).padStart(8);
    return make("div", `${side.padEnd(7)}${name.padEnd(25)}${time}  ${change}`);
  });
  /** @type {Record<string, string>} */
  const classes = { "+": "added", "-": "removed", "@": "hunk" };
  fill(find("phase-list"), options);
  makeListbox(find("phase-list"), options, (index) => {
    const { name, summary, difference } = page.phases[index];
    find("phase-summary").textContent = `${name} ${summary}`;
    const rows = difference.map((text) => make("div", text, classes[text[0]]));
    fill(
      find("difference"),
      rows.length > 0 ? rows : [make("div", "No change to the code.", "hunk")],
    );
    find("difference").scrollTo(0, 0);
  })(0);
}

/**
 * Lets the mouse and the keyboard choose one of the options. Returns the function that does so.
 * @param {HTMLElement} box
 * @param {HTMLElement[]} options
 * @param {(index: number) => void} onSelect
 */
function makeListbox(box, options, onSelect) {
  let current = 0;
  /** @param {number} wanted */
  const select = (wanted) => {
    if (options.length === 0) return;
    options[current].ariaSelected = "false";
    current = Math.max(0, Math.min(wanted, options.length - 1));
    options[current].ariaSelected = "true";
    options[current].scrollIntoView({ block: "nearest" });
    box.setAttribute("aria-activedescendant", options[current].id);
    onSelect(current);
  };
  options.forEach((option, index) => {
    option.role = "option";
    option.id = `${box.id}-${index + 1}`;
    option.addEventListener("click", () => select(index));
  });
  /** @type {Record<string, number>} */
  const steps = {
    ArrowDown: 1,
    ArrowUp: -1,
    PageDown: 20,
    PageUp: -20,
    End: Infinity,
    Home: -Infinity,
  };
  box.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    select(current + steps[event.key]);
  });
  return select;
}

/**
 * Spreading a long list into replaceChildren would overflow the stack.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

/**
 * @param {string} tag
 * @param {string} text
 */
function make(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** @param {string} id */
function find(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no element ${id}`);
  return element;
}
