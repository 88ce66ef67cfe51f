// What the scenes share: a browser, the workspace (which is the current folder), and the real binary.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";

const { chromium } = createRequire(import.meta.url)("playwright-core");

export async function withPage(scene) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith("http://127.0.0.1:") || faults.push(request.url()));
  try {
    await scene(page);
    assert.deepEqual(faults, []);
  } catch (error) {
    console.error(faults, await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
}

export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** Lets the scripted worker in a folder take one turn. */
export function turn(script, folder = ".") {
  write(`${resolve(folder)}.next`, script);
  renameSync(`${resolve(folder)}.next`, `${resolve(folder)}.turn`);
}

export function sealgate(...words) {
  const { stdout, stderr } = spawnSync("sealgate", words.toSpliced(2, 0, "--format", "json"), { encoding: "utf8" });
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export const buttons = (scope) => scope.getByRole("button").allInnerTexts();

/** Checks that nothing is cut off, wide or narrow. With SEALGATE_SCREENSHOTS set to a folder, it also keeps pictures. */
export async function look(page, name) {
  for (const [width, colorScheme] of [
    [360, "dark"],
    [1200, "light"],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const overflows = () =>
      [...document.querySelectorAll("html, dialog")].some((box) => box.scrollWidth > box.clientWidth);
    if (process.env.SEALGATE_SCREENSHOTS) {
      await page.screenshot({ path: `${process.env.SEALGATE_SCREENSHOTS}/${name}-${width}.png`, fullPage: true });
    }
    assert.equal(await page.evaluate(overflows), false, `${name} is too wide for ${width} pixels`);
  }
}
