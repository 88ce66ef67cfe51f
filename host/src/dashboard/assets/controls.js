// @ts-check
// The buttons of a card, and what the server answers to them.

import { call, messageOf } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { openExtend, openStart } from "./forms.js";
import { withCode } from "./parts.js";

/** @import { Card, Control } from "./types.js" */

/** @type {Record<Control, [label: string, hint: string]>} */
const CONTROLS = {
  set: ["Set goal", "Give this session a goal"],
  pause: ["Pause", "Stop the worker, and keep the goal"],
  done: ["Done", "Verify now, and complete the goal only if it passes"],
  resume: ["Resume", "Carry on where it stopped"],
  extend: ["Extend", "Raise the bound that ran out"],
  clear: ["Clear", "End and hide the goal. Its history is kept"],
};

/** Calls that are under way, as `goal/control`. @type {Set<string>} */
const pending = new Set();

/**
 * A button for each thing that can be done to the card.
 * @param {Card} card
 * @returns {HTMLElement[]}
 */
export function controls(card) {
  return card.controls.map((control) => {
    const [label, title] = CONTROLS[control];
    const busy = pending.has(`${card.goal}/${control}`);
    const attributes = {
      type: "button",
      title,
      class: card.group === "attention" && control === card.controls[0] && "primary",
      // Resume takes the place of Pause, and so keeps its focus.
      "data-key": control === "resume" ? "pause" : control,
      "aria-disabled": busy && "true",
      onclick: () => busy || act(card, control),
    };
    return h("button", attributes, busy && control === "done" ? "Verifying…" : label);
  });
}

/** @type {(card: Card, control: Control) => Promise<void>} */
async function act(card, control) {
  const path = `${card.goal}/${control}`;
  patch(byId("notice"));
  pending.add(path);
  dispatchEvent(new Event("stale"));
  try {
    if (control === "set") {
      await openStart(card.root, card.session);
    } else if (control === "extend") {
      await openExtend(card);
    } else {
      await call(`goals/${path}`, {});
    }
    if (control === "clear") {
      location.hash = location.hash.startsWith("#/goal/") ? "#/" : location.hash;
      byId("page").focus({ preventScroll: true });
    }
  } catch (thrown) {
    complain(thrown);
  }
  pending.delete(path);
  dispatchEvent(new Event("stale"));
}

/**
 * Shows why something was not done, until it is dismissed.
 * @param {unknown} thrown
 * @returns {void}
 */
export function complain(thrown) {
  const dismiss = h("button", { type: "button", onclick: () => patch(byId("notice")) }, "Dismiss");
  patch(byId("notice"), h("div", { "data-tone": "attention" }, h("p", {}, withCode(messageOf(thrown))), dismiss));
}
