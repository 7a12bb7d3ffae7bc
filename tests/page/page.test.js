// Opens what --inspect writes in headless Chromium, and uses it as a reader would.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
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
`;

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

/** Fails the test if the page throws or asks for anything beyond itself. */
async function open(context, source, options = {}) {
  const { cwd, status, stderr } = inspect(source, ["-arch=sm_90"]);
  assert.equal(status, 0, stderr);
  assert.deepEqual(readdirSync(cwd).sort(), ["<b>.cu", "page.html", "scale.h"]);
  const page = await browser.newPage(options);
  const [url, problems] = [pathToFileURL(join(cwd, "page.html")).href, []];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  context.after(() => assert.deepEqual(problems, []));
  await page.goto(url);
  return page;
}

const texts = async (page, selector) => (await page.locator(selector).allTextContents()).join("\n");

test("a source line lights its IR, PTX and SASS", async (context) => {
  const page = await open(context, SOURCE);
  await page.click("#source-6");
  assert.match(await texts(page, "#ir .lit"), /^ *(tail )?call void @llvm.nvvm.barrier[^\n]*$/);
  assert.match(await texts(page, "#ptx .lit"), /^\s*bar.sync[^\n]*$/);
  assert.match(await texts(page, "#sass .lit"), /BAR.SYNC/);

  // The header follows the main file, and its line is inlined into line 5.
  for (const line of ["#source-13", "#source-5"]) {
    await page.click(line);
    assert.match(await texts(page, "#sass .lit"), /FMUL/);
  }
  await page.click("#ptx >> text=st.global");
  assert.equal(await page.getAttribute("#source", "aria-activedescendant"), "source-7");
});

test("the keyboard reaches every view, and text stays text", async (context) => {
  const page = await open(context, SOURCE);
  assert.equal(await page.textContent("#source-2"), `// ${MARKUP}`);
  assert.equal(await page.title(), "<b>.cu for sm_90");
  assert.equal(await page.locator("img, b").count(), 0);

  await page.keyboard.press("Home");
  for (let line = 1; line < 10; line++) await page.keyboard.press("ArrowDown");
  assert.equal(await page.inputValue("#function"), "second(int*)");
  assert.match(await texts(page, "#ptx .lit"), /atom|red/);

  await page.keyboard.press("2");
  const cells = await page.locator("#resources td").allTextContents();
  assert.deepEqual([cells[0], cells[2], cells[4]], ["first(float*)", "256", "0 / 0"]);
  assert.ok(Number(cells[1]) > 0);
  assert.equal(cells[11], "128: 100% · 192: 93% (warps)");

  await page.keyboard.press("3");
  assert.match(await texts(page, "#additions > div"), /_Z20__device_stub__firstPf/);
  assert.equal(await page.locator("#host-ir .note").count(), 9);

  await page.keyboard.press("4");
  await page.click("#phase-list >> text=build-stubs");
  assert.match(await texts(page, "#difference .added"), /__cudaPopCallConfiguration/);
  assert.match(await texts(page, "#difference .removed"), /__syncthreads|barrier/);
});

test("it follows the reader's light or dark setting", async (context) => {
  const page = await open(context, "int main() {}\n", { colorScheme: "dark" });
  const brightness = async () => {
    const colour = await page.evaluate("getComputedStyle(document.body).backgroundColor");
    return Number(colour.match(/\d+/)[0]);
  };
  assert.ok((await brightness()) < 64);
  await page.emulateMedia({ colorScheme: "light" });
  assert.ok((await brightness()) > 192);
  assert.equal(await page.textContent("#matches"), "no device code");
});

test("with 100 kernels, only the chosen one is laid out", async (context) => {
  const kernel = (n) => `__global__ void k${n}(float *x) { x[${n}] = sinf(*x); }\n`;
  const page = await open(context, Array.from({ length: 100 }, (_, n) => kernel(n)).join(""));
  await page.keyboard.press("End");
  assert.equal(await page.inputValue("#function"), "k99(float*)");
  assert.match(await texts(page, "#ptx .lit"), /\+396\]/);
  assert.ok((await page.locator("*").count()) < 1500);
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
