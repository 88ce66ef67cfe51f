// @ts-check
// Small pieces that the board and the goal page share.

import { h } from "./dom.js";

/** @import { Card } from "./types.js" */

/**
 * @param {Card} card
 * @returns {HTMLElement | null}
 */
export function chip({ chip }) {
  // Many fonts lack the pause sign, so the style sheet draws it.
  const parts = chip?.startsWith("⏸") ? [h("span", { class: "pause" }, "⏸"), chip.slice(1)] : chip;
  return chip ? h("p", { class: "chip" }, parts) : null;
}

/** @type {(card: Card) => HTMLElement | null} */
export const nextAction = (card) =>
  card.nextAction
    ? h(
        "div",
        { class: "next" },
        h("p", { class: "cause" }, withCode(card.cause ?? "")),
        h("p", {}, withCode(card.nextAction)),
      )
    : null;

/**
 * Text in which backticks mark commands, as in sealgate's own messages.
 * @type {(text: string) => (HTMLElement | string)[]}
 */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/**
 * A length of time in its two largest units.
 * @param {number} ms
 * @returns {string}
 */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const amounts = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const largest = amounts.findIndex(Boolean);
  const parts = amounts.map((amount, unit) => (amount && unit <= largest + 1 ? `${amount}${"dhms"[unit]}` : ""));
  return parts.filter(Boolean).join(" ") || "0s";
}

/**
 * How long ago something happened.
 * @param {number} at
 * @returns {HTMLElement}
 */
export function ago(at) {
  const [age, date] = [Date.now() - at, new Date(at)];
  const words = age < 60_000 ? "just now" : `${duration(age).split(" ")[0]} ago`;
  return h("time", { datetime: date.toISOString(), title: String(date) }, words);
}

/**
 * What a page shows in place of content.
 * @type {(title: string, ...content: HTMLElement[]) => HTMLElement}
 */
export const empty = (title, ...content) => h("section", { class: "panel empty" }, h("h2", {}, title), content);
