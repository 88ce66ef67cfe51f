// @ts-check
// The dialogs that set a goal and extend one.

import { call, messageOf } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { withCode } from "./parts.js";

/** @import { Bounds, Card, Choices, Detail, Asks, Session } from "./types.js" */

const BOUNDS = {
  maxEpochs: "Epochs",
  deadline: "Deadline",
  dryStreak: "Dry streak",
  maxTokens: "Tokens",
  maxCost: "Cost, USD",
};
const TIMEOUTS = { settleTimeout: "Settle timeout", wakeTimeout: "Wake timeout", verifierTimeout: "Verifier timeout" };
/** The fields that decide what a goal asks for. */
const DESCRIBING = ["text", "root", "packet", "worker"];
const TYPING_PAUSE_MS = 250;

/**
 * Opens the form for a new goal, in a known session or with a worker of its own.
 * @param {string | null} root
 * @param {Session | null} session
 * @returns {Promise<void>}
 */
export async function openStart(root, session) {
  /** @type {Choices} */
  const choices = await call(`choices?${new URLSearchParams(root ? { root } : {})}`);
  /** The grants are for this packet alone, and the server refuses any other. @type {Asks | null} */
  let shown = null;
  const described = () => ({ ...Object.fromEntries(DESCRIBING.map((name) => [name, field(name).value])), session });

  const form = openDialog("start", async () => {
    await preview();
    if (!form.reportValidity()) {
      throw new Error("Look at what it asks for, and tick what you allow.");
    }
    const data = new FormData(form);
    const goal = { ...described(), allow: data.getAll("allow"), bounds: boundsIn(data), expect: shown?.packet };
    /** @type {{ goal: string }} */
    const started = await call("goals", goal);
    location.hash = `#/goal/${started.goal}`;
  });
  /** @type {(name: string) => HTMLInputElement} */
  const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

  let [latest, timer] = [0, 0];
  async function preview() {
    clearTimeout(timer);
    const turn = ++latest;
    /** @type {Asks | string} */
    const answer = field("text").value ? await call("asks", described()).catch(messageOf) : "Write the goal first.";
    if (turn === latest) {
      shown = typeof answer === "string" ? null : answer;
      patch(byId("asks"), typeof answer === "string" ? h("p", { class: "muted" }, withCode(answer)) : asks(answer));
    }
  }
  form.oninput = (event) => {
    if (event.target instanceof HTMLElement && DESCRIBING.some((name) => field(name) === event.target)) {
      clearTimeout(timer);
      timer = setTimeout(preview, TYPING_PAUSE_MS);
    }
  };

  const workers = session
    ? [{ name: `${session.agent} session ${session.session}`, installed: true }]
    : choices.workers;
  const options = workers.map(({ name, installed }) =>
    h("option", { value: name, disabled: !installed }, installed ? name : `${name} (not installed)`),
  );
  field("worker").replaceChildren(...options);
  byId("start-bounds").replaceChildren(...boundFields(BOUNDS, choices.bounds));
  patch(byId("asks"));
  field("root").value = choices.root;
  field("packet").value = choices.packet;
  field("root").readOnly = session !== null;
  await preview();
}

/**
 * Opens the form that raises a goal's bounds.
 * @param {Card} card
 * @returns {Promise<void>}
 */
export async function openExtend(card) {
  /** @type {Detail} */
  const detail = await call(`goals/${card.goal}`);
  byId("extend-bounds").replaceChildren(...boundFields({ ...BOUNDS, ...TIMEOUTS }, detail.bounds));
  openDialog("extend", (data) => call(`goals/${card.goal}/extend`, boundsIn(data, detail.bounds)));
}

/**
 * Shows a dialog with an empty form. It closes once `submit` has succeeded, and otherwise says why not.
 * @param {string} id
 * @param {(data: FormData) => Promise<unknown>} submit
 * @returns {HTMLFormElement}
 */
function openDialog(id, submit) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(id));
  const form = /** @type {HTMLFormElement} */ (dialog.firstElementChild);
  const [problem, cancel, send] = /** @type {NodeListOf<HTMLElement>} */ (
    form.querySelectorAll(".problem, .actions *")
  );
  form.reset();
  patch(problem);
  cancel.onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (send.ariaDisabled) {
      return;
    }
    send.ariaDisabled = "true";
    patch(problem);
    await submit(new FormData(form)).then(
      () => dialog.close(),
      (thrown) => patch(problem, withCode(messageOf(thrown))),
    );
    send.ariaDisabled = null;
    send.scrollIntoView({ block: "nearest" });
  };
  dialog.showModal();
  return form;
}

/** @type {(labels: Record<string, string>, bounds: Bounds) => HTMLElement[]} */
const boundFields = (labels, bounds) =>
  Object.entries(labels).map(([name, label]) =>
    h("label", {}, label, h("input", { name, value: bounds[name], placeholder: bounds[name] ?? "no limit" })),
  );

/** The bounds that were filled in, less those that are as before. @type {(data: FormData, before?: Bounds) => Bounds} */
function boundsIn(data, before = {}) {
  const entries = Object.keys({ ...BOUNDS, ...TIMEOUTS }).map((name) => [name, String(data.get(name) ?? "").trim()]);
  return Object.fromEntries(entries.filter(([name, value]) => value && value !== before[name]));
}

/** @type {(asks: Asks) => HTMLElement[]} */
function asks({ worker, criteria, commands, questions }) {
  /** A tick stands only while what it allows is the same. @type {(name: string, words: string, items: string[]) => HTMLElement} */
  const grant = (name, words, items) =>
    h(
      "div",
      { "data-key": JSON.stringify([name, items, commands]) },
      h("label", {}, h("input", { type: "checkbox", name: "allow", value: name, required: items.length > 0 }), words),
      h(
        "ul",
        {},
        items.map((item) => h("li", {}, name === "command" ? h("code", {}, item) : item)),
      ),
    );
  return [
    h(
      "p",
      {},
      "The worker is ",
      withCode(worker),
      ". It is done when these hold: ",
      h("b", {}, criteria.join(", ")),
      ".",
    ),
    h("p", {}, "The checks read the files that git would ship."),
    ...(commands.length > 0 ? [grant("command", "Allow these commands to run, confined", commands)] : []),
    ...(commands.length > 0 ? [grant("network", "Also let them use the network", [])] : []),
    ...(questions.length > 0 ? [grant("judge", "Send these questions, with files, to the judge", questions)] : []),
  ];
}
