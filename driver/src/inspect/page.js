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
/**
 * @typedef {object} Page
 * @property {string} architecture
 * @property {{name: string, lines: string[]}[]} sources
 * @property {Code[]} functions
 * @property {{text: string, note: ?string}[]} host
 * @property {Phase[]} phases
 * @property {?Profile} profile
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
  ["profile", buildProfile],
]);

document.title = find("title").textContent = `${page.sources[0].name} for ${page.architecture}`;
tabs.forEach((tab, index) => tab.addEventListener("click", () => showView(index)));
document.addEventListener("keydown", (event) => {
  const index = ["1", "2", "3", "4", "5"].indexOf(event.key);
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

  showCounts(options);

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
 * Puts what the profile has for each source line after its text.
 * @param {HTMLElement[]} lines
 */
function showCounts(lines) {
  const all = page.profile?.kernels.flatMap((kernel) => kernel.lines) ?? [];
  for (const [line, parts] of Map.groupBy(all, (counts) => counts.line)) {
    const sum = (/** @type {string} */ name) => parts.reduce((total, it) => total + it[name], 0);
    const each = (/** @type {string} */ name, /** @type {string} */ requests) =>
      (sum(name) / sum(requests)).toFixed(1);
    const texts = [
      `${sum("warp_instructions")} instructions`,
      sum("global_requests") && `${each("global_sectors", "global_requests")} sectors a request`,
      sum("shared_requests") && `${each("shared_wavefronts", "shared_requests")} wavefronts a request`,
      sum("divergent_branches") && `${sum("divergent_branches")} divergent`,
    ];
    const wastes = sum("wasted_read_sectors") + sum("wasted_written_sectors") + sum("bank_conflicts");
    lines[line - 1]?.append(make("span", texts.filter(Boolean).join(" · "), wastes ? "counts wasteful" : "counts"));
  }
}

function buildProfile() {
  if (!page.profile) {
    find("roofline-title").textContent = "Run with CLEAVE_PROFILE=FILE, and pass --inspect-profile FILE";
    return;
  }
  const { card, kernels } = page.profile;
  find("roofline-title").textContent = `Roofline of the ${card.name}: a model, not a measurement`;
  drawRoofline(page.profile);
  const columns = ["global_requests", "global_sectors", "shared_requests", "shared_wavefronts", "branches", "divergent_branches", "warp_instructions"];
  const table = /** @type {HTMLTableElement} */ (find("counts"));
  const sources = page.sources.flatMap(({ lines }) => lines.map((text, at) => `${at + 1}  ${text.trim()}`));
  table.insertRow().append(...["line", ...columns].map((name) => make("th", name.replace("_", " "))));
  kernels.forEach(({ name, launches, occupancy, model, lines }, index) => {
    const heading = `${index + 1}. ${name}: ${launches} × ${(model.seconds * 1e6).toFixed(3)} µs, bound by ${model.bound}; occupancy ${occupancy.percent}% (${occupancy.limit})`;
    table.insertRow().append(Object.assign(make("td", heading, "note"), { colSpan: columns.length + 1 }));
    for (const counts of lines) {
      const cells = [sources[counts.line - 1] ?? "elsewhere", ...columns.map((name) => String(counts[name]))];
      table.insertRow().append(...cells.map((text) => make("td", text)));
    }
  });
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
    draw("path", { class: "roof", d: `M50 ${y(card.bytes_per_second / 100)}L${corner} ${y(peak)}H460` });
  }
  kernels.forEach(({ model: { operations, bytes, seconds } }, index) => {
    const [cx, cy] = [x(operations / bytes), y(operations / seconds)];
    draw("circle", { cx, cy, r: 4 });
    draw("text", { x: cx + 11, y: cy + 4 }, String(index + 1));
  });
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
