// Shows the view that the place names. A view is built when it is first shown.

import { codeView } from "./code.js";
import { page } from "./data.js";
import { find } from "./dom.js";
import { hostView } from "./host.js";
import { kernelsView } from "./kernels.js";
import { arrangePanes, preparePanes } from "./panes.js";
import { followPlace, jump, placeText } from "./place.js";
import { profileView } from "./profile.js";
import { prepareSearch, search, searchField } from "./search.js";
import { stepsView } from "./steps.js";

const BUILDERS = [codeView, kernelsView, hostView, stepsView, profileView];
const tabs = [...document.querySelectorAll("[role=tab]")];
const sections = tabs.map((tab) => find(tab.getAttribute("aria-controls") ?? ""));
/** @type {import("./data.js").View[]} */
const views = [];

async function render() {
  const chosen = Math.max(
    0,
    sections.findIndex(({ id }) => id === placeText("view")),
  );
  const isNew = sections[chosen].hidden;
  sections.forEach((section, index) => {
    section.hidden = index !== chosen;
    tabs[index].ariaSelected = String(index === chosen);
  });
  arrangePanes();
  const { lists = [], table, follow } = (views[chosen] ??= BUILDERS[chosen]());
  const first = /** @type {?HTMLElement} */ (
    sections[chosen].querySelector(":is(.lines, tbody)[tabindex]")
  );
  if (isNew && (window.top === window || document.hasFocus()))
    first?.focus({ preventScroll: true });
  await follow?.();
  search(lists, table?.arrange() ?? 0);
}

/** @param {number} index */
function showView(index) {
  if (sections[index]?.hidden) jump({ view: sections[index].id, find: "" });
}

document.title = find("title").textContent = `${page.sources[0].name} for ${page.architecture}`;
tabs.forEach((tab, index) => tab.addEventListener("click", () => showView(index)));
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === searchField) return;
  if (event.key !== "/") return showView(Number(event.key) - 1);
  event.preventDefault();
  searchField.select();
});
preparePanes();
prepareSearch();

// One at a time, since each may wait for a part to be unpacked.
let [rendering, waiting] = [Promise.resolve(), 0];
followPlace(() => {
  document.body.ariaBusy = String(++waiting > 0);
  rendering = rendering
    .then(render)
    .catch(reportError)
    .then(() => {
      document.body.ariaBusy = String(--waiting > 0);
    });
});
