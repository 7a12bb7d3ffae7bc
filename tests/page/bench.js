// Times the opening of the page of a large file, beside that of a small one.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const RUNS = 5;
const folder = mkdtempSync(join(tmpdir(), "cleave-page-"));
const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
for (const source of ["samples/axpy.cu", "tests/page/Inputs/large.cu"]) {
  const [file, times] = [join(folder, "page.html"), []];
  execFileSync(process.env.CLEAVECC, ["--inspect", file, "-arch=sm_90", source]);
  while (times.length < RUNS) {
    const [page, started] = [await browser.newPage(), performance.now()];
    await page.goto(pathToFileURL(file).href);
    await page.waitForSelector("body[aria-busy=false]");
    times.push(Math.round(performance.now() - started));
    await page.close();
  }
  times.sort((one, other) => one - other);
  const size = (statSync(file).size / 1e6).toFixed(1);
  console.log(`${source}: ${size} MB, median ${times[RUNS >> 1]} ms, worst ${times.at(-1)} ms`);
}
await browser.close();
rmSync(folder, { recursive: true });
