// Times the dashboard in Chromium for the benchmark, and prints the samples in milliseconds.

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { sees, withPage } from "./stage.js";

const { ADDRESS, GOAL, SERVER_PID } = process.env;
const IDLE_MS = 20_000;

/** Runs in the page: the first frame in which the selector finds the text. */
const shown = ([selector, text]) =>
  new Promise((resolve) => {
    const isThere = () => document.querySelector(selector)?.textContent.includes(text);
    const look = () => requestAnimationFrame(() => (isThere() ? resolve([Date.now(), performance.now()]) : look()));
    look();
  });

function serverCpuMs() {
  const fields = readFileSync(`/proc/${SERVER_PID}/stat`, "utf8").split(" ");
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

await withPage(async (page) => {
  const samples = { load: [], bare: [], change: [] };
  await page.addInitScript(`window.loaded = (${shown})([".cards, pre", " "])`);
  const load = async (address) => {
    await page.goto("about:blank");
    // The browser is still busy ending the last page's process and starting a spare one.
    await sleep(700);
    await page.goto(address);
    return (await page.evaluate("window.loaded"))[1];
  };
  for (let run = 0; run < 11; run++) {
    // Without the token the answer is one line of text, which shows what the browser itself takes.
    samples.bare.push(await load(new URL(ADDRESS).origin));
    samples.load.push(await load(ADDRESS));
  }

  await sees(page, "● Live");
  for (let total = 101; total < 122; total++) {
    await sleep(200 + 7 * (total % 9));
    const appears = page.evaluate(shown, [`[data-key="${GOAL}"]`, `/${total}`]);
    const words = ["goal", "extend", GOAL, "--max-epochs", total, "--format", "json"];
    const { updated } = JSON.parse((await promisify(execFile)("sealgate", words)).stdout);
    samples.change.push((await appears)[0] - Date.parse(updated));
  }

  const before = serverCpuMs();
  await sleep(IDLE_MS);
  console.log(JSON.stringify({ ...samples, idleShare: (serverCpuMs() - before) / IDLE_MS }));
});
