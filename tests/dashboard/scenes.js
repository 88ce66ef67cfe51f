// What a person does with the dashboard. browser.rs runs each scene by its name.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { resolve } from "node:path";

import { buttons, look, press, sealgate, sees, turn, withPage, write } from "./stage.js";

const ADDRESS = process.env.ADDRESS;
const WORKER = ["--", "sh", resolve("../worker.sh")];
const MARKUP = "<img src=x onerror=alert(1)><u>";

const criterion = (id, keys) => `[[criterion]]\nid = "${id}"\n${keys}\n`;
const PACKET = [
  'goal = "No source file says User, and the docs are written"\n',
  criterion("old-name-gone", "check = 'lacks'\nfiles = 'src/**'\npattern = 'User'"),
  criterion("docs-written", "check = 'exists'\nfiles = 'docs/*.md'"),
  criterion("tests-untouched", "check = 'unchanged'\nfiles = 'tests/**'"),
].join("");

function workspace(root) {
  write(`${root}/sealgate.toml`, PACKET);
  write(`${root}/src/bank.py`, "import ledger\n\n\nclass User:\n    balance = 0\n");
  write(`${root}/tests/test_bank.py`, "assert True\n");
}

function run(text, root, flags, worker = WORKER) {
  const words = ["goal", "run", text, "--root", root, "--packet", `${root}/sealgate.toml`, ...flags];
  return sealgate(...words, ...worker);
}

const scenes = {
  async lifecycle(page) {
    workspace(".");
    write("sealgate.toml", PACKET + criterion("runs", `check = 'command'\nrun = ['echo', '${MARKUP}']`));
    write(`src/${MARKUP}.py`, `# ${MARKUP}\nUser("<script>alert(1)</script>")\n`);
    await page.goto(ADDRESS);
    await sees(page, "No goals yet");
    await look(page, "empty");

    await page.getByRole("button", { name: "Set a goal" }).focus();
    await page.keyboard.press("Enter");
    await page.getByRole("dialog").waitFor();
    await page.keyboard.type(`Rename ${MARKUP} User`);
    await page.getByLabel("Worker").selectOption("scripted");
    await sees(page, `echo '${MARKUP}'`);
    await page.getByLabel("Allow these commands").check();
    await page.getByLabel("Epochs").first().fill("many");
    await press(page, "Start");
    await sees(page, "Epochs cannot be many");
    await look(page, "form");
    await page.getByLabel("Epochs").first().fill("9");
    write("sealgate.toml", PACKET + criterion("runs", "check = 'command'\nrun = ['true']"));
    await page.keyboard.press("Enter");
    await sees(page, "tick what you allow");
    await page.getByLabel("Allow these commands").check();
    await page.keyboard.press("Enter");

    await sees(page, "● Pursuing 1/9");
    await sees(page, "<u>Working</u> in epoch 1");
    assert.equal(await page.locator("h1").innerText(), `Rename ${MARKUP} User`);
    await sees(page, `src/${MARKUP}.py:2`);
    await sees(page, 'User("<script>alert(1)</script>")');
    await sees(page, "balance = 0");
    assert.deepEqual(await buttons(page.locator("main")), ["Pause", "Done", "Clear"]);

    turn(`mkdir docs; touch 'docs/${MARKUP}.md'; echo pass >tests/test_bank.py`);
    await sees(page, "● Pursuing 2/9");
    await page.getByRole("row", { name: "tests-untouched met regressed to unmet" }).waitFor();
    await page.getByRole("row", { name: "docs-written unmet met" }).waitFor();
    await page.getByRole("link", { name: "Epoch 1" }).click();
    await sees(page.locator(".changes"), `docs/${MARKUP}.md`);
    assert.equal(await page.locator("main :is(img, u, script), dialog :is(img, u, script)").count(), 0);
    await look(page, "goal-pursuing");

    await page.getByRole("button", { name: "Pause" }).focus();
    await page.keyboard.press("Enter");
    await sees(page, "⏸ Paused · by the operator");
    assert.deepEqual(await buttons(page.locator("main")), ["Resume", "Clear"]);
    assert.equal(sealgate("goal", "status").state, "paused");
    await look(page, "goal-paused");
    await page.keyboard.press("Enter");
    await sees(page, "● Pursuing");

    turn("sed -i s/User/Account/ src/*; echo 'assert True' >tests/test_bank.py");
    await sees(page, "✓ Achieved");
    await look(page, "goal-achieved");
    const saved = [];
    for (const name of ["Download receipt", "Public key"]) {
      const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
      saved.push(await download.path());
    }
    assert.equal(sealgate("receipt", "check", saved[0], "--key", saved[1], "--root", ".").ok, true);

    await press(page, "Clear");
    await sees(page, "No goals yet");
    assert.deepEqual(sealgate("goal", "list"), []);
  },

  async extendAndDone(page) {
    run("Finish", ".", ["--max-epochs", "1"], ["--", "sh", "-c", `[ $SEALGATE_EPOCH = 1 ] || . ${WORKER[2]}`]);
    await page.goto(ADDRESS);
    await sees(page, "Stalled · max-epochs");
    await press(page, "Extend");
    await press(page, "Extend and resume");
    await sees(page, "Raise at least one bound");
    await look(page, "extend");
    await page.getByRole("dialog").getByLabel("Epochs").fill("5");
    await press(page, "Extend and resume");
    await sees(page, "● Pursuing 2/5");

    await press(page, "Done");
    await sees(page, "Not done: the verdict is changes-requested: c1 is unmet");
    await look(page, "not-done");
    assert.equal(sealgate("goal", "status").met, false);
    write("done.txt", "");
    await press(page, "Done");
    await sees(page, "✓ Achieved");
  },

  async reconnect(page) {
    const [url, sockets] = [new URL(ADDRESS), []];
    let cut = false;
    const tunnel = createServer((near) => {
      const far = connect(new URL(ADDRESS).port, "127.0.0.1");
      sockets.push(
        near.on("error", () => {}),
        far.on("error", () => {}),
      );
      cut ? near.destroy() : near.pipe(far).pipe(near);
    });
    await once(tunnel.listen(0, "127.0.0.1"), "listening");
    url.port = tunnel.address().port;
    await page.goto(url.href);
    await sees(page, "● Live");

    run("From a terminal", ".", ["--detach"]);
    await sees(page, "● Pursuing 1/20");
    cut = true;
    for (const socket of sockets) {
      socket.destroy();
    }
    await sees(page, "Reconnecting");
    sealgate("goal", "pause");
    await sees(page, "● Pursuing 1/20");
    cut = false;
    await sees(page, "⏸ Paused");
    await sees(page, "● Live");

    // A killed loop writes nothing to the journal.
    const loop = sealgate("goal", "resume", "--detach").goal;
    await sees(page, "● Pursuing");
    while (!sealgate("goal", "status", loop).running.includes("worker")) {
      await page.waitForTimeout(50);
    }
    process.kill(Number(sealgate("goal", "status", loop).running[0].match(/pid (\d+)/)[1]), "SIGKILL");
    await sees(page, "Stalled · interrupted");
  },

  async states(page) {
    const roots = ["billing", "search", "mailer", "importer", "reports"].map((name) => resolve(`../${name}`));
    roots.forEach(workspace);
    const fix = "mkdir -p docs; touch docs/bank.md; sed -i s/User/Account/ src/*";
    run("Move the ledger to accounts, and document it", roots[0], [], ["--", "true"]);
    sealgate("goal", "pause", run("Drop the old User index", roots[1], ["--detach"]).goal);
    turn("mkdir docs; touch docs/bank.md", roots[2]);
    run("Rename User to Account and leave the tests alone", roots[2], ["--detach"]);
    run("Import accounts, not users", roots[3], [], ["--", "sh", "-c", fix]);
    sealgate("goal", "cancel", run("Rewrite the monthly report", roots[4], ["--detach"]).goal);

    await page.goto(ADDRESS);
    await sees(page, "● Pursuing 2/20");
    const chips = await page.locator(".card .chip").allInnerTexts();
    assert.deepEqual(
      chips.map((chip) => chip.match(/\w+/)[0]),
      ["Stalled", "Paused", "Pursuing", "Cancelled", "Achieved"],
    );
    assert.match(await page.title(), /^\(1\)/);
    await look(page, "board");

    await page.getByRole("link", { name: "Needs you" }).click();
    await page.locator(".card").nth(1).waitFor({ state: "detached" });
    await page.getByLabel("Folder").first().selectOption(roots[1]);
    await sees(page, "Nothing matches");
    await look(page, "no-match");
    await page.getByRole("link", { name: /^All/ }).click();
    await sees(page, "Drop the old User index");
    assert.equal(await page.locator(".card").count(), 1);

    await page.goto(`${ADDRESS}#/`);
    await page.getByRole("link", { name: "Move the ledger" }).click();
    await sees(page, "Criteria by epoch");
    await look(page, "goal-stalled");
    await page.goto(`${ADDRESS}#/goal/ffffffffffff`);
    await sees(page, "there is no goal");
    await look(page, "missing");

    await page.goto(`${ADDRESS}#/?state=idle`);
    await sees(page, "An open claude session");
    await press(page, "Set goal");
    await page.locator("textarea").fill("Finish in my terminal");
    await sees(page, "The worker is claude session 7c1e52aa");
    await press(page, "Start");
    await sees(page, "● Pursuing 1/20");
    await press(page, "Pause");
    await press(page, "Resume");
    await sees(page, "● Pursuing");
    write("done.txt", "");
    await press(page, "Done");
    await sees(page, "✓ Achieved");
    await press(page, "Clear");
    await sees(page, "An open claude session");
  },

  async paging(page) {
    write("sealgate.toml", `goal = "It holds"\n${criterion("here", "check = 'exists'\nfiles = '*.toml'")}`);
    for (let number = 1; number <= 50; number += 1) {
      run(`Task ${number}`, ".", []);
    }
    await page.goto(ADDRESS);
    await sees(page, "1 to 48 of 50");
    await page.getByRole("link", { name: "Next" }).click();
    await sees(page, "49 to 50 of 50");
    assert.deepEqual(await page.locator("article h2").allInnerTexts(), ["Task 2", "Task 1"]);
    await page.getByRole("link", { name: "Previous" }).click();
    await sees(page, "Task 50");
  },
};

try {
  await withPage(scenes[process.argv[2]]);
} finally {
  for (const { goal } of sealgate("goal", "list")) {
    sealgate("goal", "clear", goal);
  }
}
process.exit();
