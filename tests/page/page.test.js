// Opens what --inspect writes in headless Chromium, and uses it as a reader would.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const compiler = resolve(process.env.CLEAVECC ?? "target/release/cleavecc");
const root = mkdtempSync(join(tmpdir(), "cleave page "));
process.env.CLEAVE_CACHE_DIR = join(root, "cache");
const MARKUP = '</script><img src=x onerror="window.ran=1"><!-- /* data */ &amp;';
const SOURCE = `#include "scale.h"
// ${MARKUP}
__global__ void first(float *data) {
    __shared__ float tile[64];
    tile[threadIdx.x] = scale(data[threadIdx.x]);
    __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void __launch_bounds__(192) second(int *data) {
    atomicAdd(data, 7);
}
void launch(float *data) { first<<<1, 64>>>(data); }
__device__ int unused(int x) { return x + 1; }
__global__ void third(int *data) {
    int dead = data[1] * 2;
}
`;
const LARGE = readFileSync("tests/page/Inputs/large.cu", "utf8");

let browser;
before(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  browser = await chromium.launch({ executablePath });
});
after(async () => {
  await browser?.close();
  rmSync(root, { recursive: true });
});

function inspect(source, flags = []) {
  const cwd = mkdtempSync(join(root, "case"));
  writeFileSync(join(cwd, "<b>.cu"), source);
  writeFileSync(join(cwd, "scale.h"), "__device__ float scale(float x) { return 3 * x; }\n");
  const result = spawnSync(compiler, ["--inspect", "page.html", "<b>.cu", ...flags], { cwd });
  return { cwd, status: result.status, stderr: result.stderr.toString() };
}

/** Waits until the page has caught up with what was done to it. */
const settled = (page) => page.waitForSelector("body[aria-busy=false]");

/** Fails the test if the page throws or asks for anything beyond itself. */
async function visit(context, file, { place = "", ...options } = {}) {
  const page = await browser.newPage(options);
  const [url, problems] = [pathToFileURL(file).href, []];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
  context.after(() => assert.deepEqual(problems, []));
  await page.goto(url + place);
  await settled(page);
  return page;
}

function pageOf(source, flags = []) {
  const { cwd, status, stderr } = inspect(source, ["-arch=sm_90", ...flags]);
  assert.equal(status, 0, stderr);
  assert.deepEqual(readdirSync(cwd).sort(), ["<b>.cu", "page.html", "scale.h"]);
  return join(cwd, "page.html");
}

let [small, large] = [];
const smallPage = () => (small ??= pageOf(SOURCE));
const largePage = () => (large ??= pageOf(LARGE));

async function texts(page, selector) {
  await settled(page);
  return (await page.locator(selector).allTextContents()).join("\n");
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key).then(() => settled(page));
}

async function click(page, selector) {
  await page.click(selector);
  await settled(page);
}

const selected = (page, id) => page.getAttribute(id, "aria-activedescendant");

test("a source line lights its IR, PTX and SASS", async (context) => {
  const page = await visit(context, smallPage());
  await click(page, "#source-6");
  assert.match(await texts(page, "#ir .lit"), /^ *(tail )?call void @llvm.nvvm.barrier[^\n]*$/);
  assert.match(await texts(page, "#ptx .lit"), /^\s*bar.sync[^\n]*$/);
  assert.match(await texts(page, "#sass .lit"), /BAR.SYNC/);
  assert.equal(await texts(page, "#ptx .lit .keyword"), "bar.sync");

  // The header follows the main file, and its line is inlined into line 5.
  for (const line of ["#source-17", "#source-5"]) {
    await click(page, line);
    assert.match(await texts(page, "#sass .lit"), /FMUL/);
  }
  await click(page, "#ptx >> text=st.global");
  assert.equal(await selected(page, "#source"), "source-7");
});

test("a line without code says why", async (context) => {
  const page = await visit(context, smallPage());
  const reasons = {
    2: /comment/,
    4: /declaration|optimiser/,
    12: /host/,
    13: /no kernel reaches/,
    15: /optimiser/,
  };
  for (const [line, reason] of Object.entries(reasons)) {
    await click(page, `#source-${line}`);
    assert.match(await texts(page, "#matches"), reason, `line ${line}`);
  }
});

test("the keyboard reaches every view and pane, and text stays text", async (context) => {
  const page = await visit(context, smallPage());
  assert.equal(await page.textContent("#source-2"), `// ${MARKUP}`);
  assert.equal(await page.title(), "<b>.cu for sm_90");
  assert.equal(await page.locator("img, b").count(), 0);

  await press(page, "Home", ...Array(9).fill("ArrowDown"));
  assert.equal(await page.inputValue("#function"), "second(int*)");
  assert.match(await texts(page, "#ptx .lit"), /atom|red/);
  await press(page, "Tab", "Tab", "End", "ArrowUp");
  assert.match(await texts(page, "#ir [aria-selected]"), /ret void/);
  assert.equal(await selected(page, "#source"), "source-11");

  await press(page, "2");
  const cells = await page.locator("#resources td").allTextContents();
  assert.deepEqual([cells[0], cells[2], cells[4]], ["first(float*)", "256", "0 / 0"]);
  assert.ok(Number(cells[1]) > 0);
  assert.equal(cells[11], "128: 100% · 192: 93% (warps)");
  await press(page, "ArrowDown", "Enter");
  assert.equal(await page.inputValue("#function"), "first(float*)");

  await press(page, "3");
  assert.match(await texts(page, "#additions .row"), /__device_stub__first\(float\*\)/);
  await press(page, "End");
  assert.match(await texts(page, "#host-ir .note"), /module (con|de)structor/);
});

test("a phase's difference is the true one, and time goes to the tools", async (context) => {
  const page = await visit(context, smallPage(), { place: "#view=phases" });
  const show = (phase) => click(page, `#steps tr:has(td:text-is("${phase}"))`);
  await show("build-stubs");
  assert.match(await texts(page, "#difference .added"), /__cudaPopCallConfiguration/);
  assert.match(await texts(page, "#difference .removed"), /__syncthreads|barrier/);
  await show("allow-type-punning");
  const before = await texts(page, "#difference .removed");
  assert.match(before, /!tbaa/);
  const after = await texts(page, "#difference .added");
  const firstLines = (text) => text.split("\n").slice(0, 10);
  assert.deepEqual(firstLines(after), firstLines(before.replace(/, !tbaa.*/g, "")));
  await show("mark-convergent");
  assert.match(await texts(page, "#difference .added"), /^define .*first.* convergent /m);
  assert.doesNotMatch(await texts(page, "#difference .row"), /^declare$/m);

  await click(page, "#steps >> text=Milliseconds");
  const names = await page.locator("#steps td:nth-child(2)").allTextContents();
  assert.match(names[0], /^clang/);
  assert.ok(names.indexOf("ptxas") < names.indexOf("embed-device-code-early"));
  assert.equal(
    await page
      .locator("#steps .bar")
      .first()
      .evaluate((bar) => bar.style.getPropertyValue("--share")),
    "100%",
  );
});

test("a link, a reload and Back lead to the same place", async (context) => {
  const page = await visit(context, largePage());
  const where = async () => [
    await texts(page, "#ptx-1"),
    await page.inputValue("#function"),
    await selected(page, "#source"),
  ];
  await page.selectOption("#function", { index: 150 });
  await settled(page);
  await click(page, "#source-9");
  const place = await where();
  await page.selectOption("#function", { index: 7 });
  assert.notDeepEqual(await where(), place);
  await page.goBack();
  assert.deepEqual(await where(), place);
  await page.reload();
  assert.deepEqual(await where(), place);
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual(await where(), place);
});

test("200 kernels with long names and spills are laid out only as they are seen", async (context) => {
  const page = await visit(context, largePage());
  assert.ok((await page.locator("*").count()) < 9000);
  assert.match(await texts(page, "#ir-1"), /kernel<Pair<Pair<Pair</);
  assert.doesNotMatch(await texts(page, "#ptx .row"), /_Z/);
  await click(page, "text=Mangled");
  assert.match(await texts(page, "#ir-1"), /@_Z6kernel\w{400,}\(.* \{$/);

  const overflows = () => page.locator("#ir").evaluate((box) => box.scrollWidth > box.clientWidth);
  await page.locator("#ir").press("Home");
  assert.equal(await overflows(), true);
  await click(page, "text=Wrap");
  assert.equal(await overflows(), false);

  await press(page, "2");
  assert.equal(await page.locator("#resources tbody tr").count(), 201);
  await click(page, "#resources >> text=Spill bytes");
  assert.match(await texts(page, "#resources tbody tr:first-child"), /^spills.*[1-9]\d* \/ [1-9]/);
  await page.fill("#search", ", 137>");
  assert.equal(await texts(page, "#hits"), "1 found");

  await click(page, "text=Phases");
  const changes = await page.locator("#steps tbody td:last-child").allTextContents();
  const sizes = changes.map((text) => (text.match(/\d+/g) ?? []).reduce((sum, n) => sum + +n, 0));
  const largest = Math.max(...sizes);
  await click(page, `#steps tbody tr >> nth=${sizes.indexOf(largest)}`);
  await page.locator("#difference").press("End");
  assert.ok(largest > 1500);
  assert.ok(Number((await selected(page, "#difference")).split("-")[1]) >= largest);
});

test("the search goes from match to match, and a chosen instruction stays in view", async (context) => {
  const page = await visit(context, largePage(), { place: "#function=200" });
  await press(page, "/");
  await page.keyboard.type("STL");
  await press(page, "Enter", "Shift+Enter");
  assert.match(await texts(page, "#hits"), /^(\d+) of \1$/);
  assert.equal(await texts(page, "#sass [aria-selected] mark"), "STL");
  await click(page, "#sass [aria-selected]");
  const [pane, row] = await Promise.all(
    ["#sass", "#sass [aria-selected]"].map((it) => page.locator(it).boundingBox()),
  );
  assert.ok(row.y >= pane.y && row.y + row.height <= pane.y + pane.height + 1);
});

test("panes are hidden, set in columns and resized", async (context) => {
  const page = await visit(context, smallPage());
  const box = (id) => page.locator(id).boundingBox();
  const first = await box("#sass");
  assert.ok(first.width > 700);
  await click(page, "label:text-is('IR')");
  assert.ok((await box("#ir")) === null && (await box("#sass")).height > 1.4 * first.height);
  await click(page, "text=Columns");
  assert.equal((await box("#ptx")).y, (await box("#sass")).y);

  const { width } = await box("#source");
  await page.mouse.move(width + 2, 300);
  await page.mouse.down();
  await page.mouse.move(width - 200, 300);
  assert.ok(Math.abs((await box("#source")).width - (width - 200)) < 6);
});

test("a run's profile stands under its lines, and on a roofline", async (context) => {
  const cwd = mkdtempSync(join(root, "profile"));
  const flags = ["-arch=sm_90", "-lineinfo", resolve("samples/transpose.cu")];
  const env = { ...process.env, CLEAVE_PROFILE: "profile.json" };
  execFileSync(compiler, ["--run", ...flags], { cwd, env, stdio: "pipe" });
  execFileSync(
    compiler,
    ["--inspect", "page.html", "--inspect-profile", "profile.json", ...flags],
    { cwd },
  );
  const page = await visit(context, join(cwd, "page.html"));
  assert.match(
    await texts(page, "#source .wasteful"),
    /18\.0 sectors a request[^]*16\.5 wavefronts a request/,
  );
  await press(page, "5");
  const { kernels } = JSON.parse(readFileSync(join(cwd, "profile.json")));
  assert.equal(await page.locator("#roofline circle").count(), kernels.length);
  assert.equal(
    await page.locator("#counts tbody tr").count(),
    kernels.flatMap((it) => it.lines).length,
  );
});

test("it works in a notebook's frame", async (context) => {
  const page = await visit(context, smallPage());
  await page.evaluate(
    (html) => {
      const frame = Object.assign(globalThis.document.createElement("iframe"), {
        sandbox: "allow-scripts",
        srcdoc: html,
      });
      globalThis.document.body.replaceChildren(Object.assign(frame, { width: 1200, height: 640 }));
    },
    readFileSync(smallPage(), "utf8"),
  );
  const frame = page.frameLocator("iframe");
  await frame.locator("#function").selectOption("second(int*)");
  await frame.locator("#ptx >> text=/atom|red/").waitFor();
});

test("it follows the reader's light or dark setting", async (context) => {
  const page = await visit(context, pageOf("int main() {}\n"), { colorScheme: "dark" });
  const brightness = async () => {
    const colour = await page.evaluate("getComputedStyle(document.body).backgroundColor");
    return Number(colour.match(/\d+/)[0]);
  };
  assert.ok((await brightness()) < 64);
  await page.emulateMedia({ colorScheme: "light" });
  assert.ok((await brightness()) > 192);
  assert.equal(await page.textContent("#matches"), "no device code");
});

test("what cannot be shown is refused, and nothing is written", () => {
  for (const [flags, message] of [
    [["-rdc=true"], /Leave out `-rdc`/],
    [["-x", "cu", "scale.h", "-o", "program"], /exactly one CUDA source/],
  ]) {
    const { cwd, status, stderr } = inspect(SOURCE, flags);
    assert.equal(status, 1);
    assert.match(stderr, message);
    assert.equal(readdirSync(cwd).length, 2);
  }
});
