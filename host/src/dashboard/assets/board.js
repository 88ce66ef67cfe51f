// @ts-check
// The board: a card for each goal and known session.

import { complain, controls } from "./controls.js";
import { h } from "./dom.js";
import { openStart } from "./forms.js";
import { ago, chip, empty, nextAction, withCode } from "./parts.js";

/** @import { Board, Card, Group } from "./types.js" */

/** @type {[Group, string][]} */
const GROUPS = [
  ["attention", "Needs you"],
  ["active", "Pursuing"],
  ["paused", "Paused"],
  ["achieved", "Achieved"],
  ["cancelled", "Cancelled"],
  ["idle", "No goal"],
];

/**
 * @param {Board} board
 * @param {URLSearchParams} query
 * @returns {(HTMLElement | false)[]}
 */
export function boardPage(board, query) {
  const needing = board.counts.attention ?? 0;
  document.title = `${needing ? `(${needing}) ` : ""}Goals · sealgate`;
  const heading = h("h1", {}, "Goals");
  if (board.folders.length === 0) {
    return [heading, welcome()];
  }
  const nothing = empty("Nothing matches these filters", h("a", { href: "#/" }, "Show all goals"));
  return [
    heading,
    filters(board, query),
    ...board.problems.map((problem) => h("p", { class: "panel problem" }, problem)),
    board.cards.length > 0 ? h("div", { class: "cards", "data-key": "cards" }, board.cards.map(card)) : nothing,
    (board.matching > board.pageSize || query.has("skip")) && pages(board, query),
  ];
}

/** The board's address with some of its filters changed. @type {(query: URLSearchParams, changes: object) => string} */
function link(query, changes) {
  const all = Object.entries({ ...Object.fromEntries(query), skip: "", ...changes });
  return `#/?${new URLSearchParams(all.filter(([, value]) => value).map(([name, value]) => [name, String(value)]))}`;
}

/** @type {(board: Board, query: URLSearchParams) => HTMLElement} */
function filters({ counts, folders }, query) {
  const [state, folder] = [query.get("state") ?? "", query.get("folder") ?? ""];
  /** @type {(group: string, label: string, count: number) => HTMLElement} */
  const tab = (group, label, count) =>
    h(
      "a",
      { href: link(query, { state: group }), "aria-current": group === state && "true", "data-key": group },
      label,
      h("span", {}, ` ${count}`),
    );
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const groups = GROUPS.filter(([group]) => counts[group] || group === state);

  const options = [...new Set(["", ...folders, folder])].map((value) =>
    h("option", { value, selected: value === folder, "data-key": value }, value || "All folders"),
  );
  const choice = h("select", { "aria-label": "Folder" }, options);
  choice.onchange = () => {
    location.hash = link(new URLSearchParams(location.hash.split("?")[1]), { folder: choice.value });
  };
  const tabs = groups.map(([group, label]) => tab(group, label, counts[group] ?? 0));
  return h("div", { class: "filters" }, h("nav", { "aria-label": "State" }, tab("", "All", total), tabs), choice);
}

/** @type {(board: Board, query: URLSearchParams) => HTMLElement} */
function pages({ matching, pageSize }, query) {
  const skip = Number(query.get("skip"));
  const end = Math.min(skip + pageSize, matching);
  return h(
    "nav",
    { class: "actions more", "aria-label": "Pages" },
    skip > 0 && h("a", { class: "button", href: link(query, { skip: Math.max(0, skip - pageSize) }) }, "Previous"),
    h("span", { class: "muted" }, `${Math.min(skip + 1, end)} to ${end} of ${matching}`),
    end < matching && h("a", { class: "button", href: link(query, { skip: end }) }, "Next"),
  );
}

/** @type {(card: Card) => HTMLElement} */
function card(card) {
  const met = `${card.met} of ${card.criteria} met`;
  return h(
    "article",
    { class: "panel card", "data-tone": card.group, "data-key": card.goal ?? JSON.stringify(card.session) },
    h("header", {}, chip(card) ?? h("p", { class: "muted" }, "No goal"), ago(card.updatedAt)),
    h("h2", {}, card.goal ? h("a", { href: `#/goal/${card.goal}` }, card.title) : card.title),
    h("div", { class: "muted" }, h("p", {}, card.folder), h("p", { class: "worker" }, withCode(card.worker))),
    card.criteria > 0 &&
      h(
        "p",
        { class: "progress muted" },
        h("progress", { max: card.criteria, value: card.met, "aria-label": "Criteria" }),
        met,
      ),
    nextAction(card),
    h("div", { class: "actions" }, controls(card)),
  );
}

/** @returns {HTMLElement} */
function welcome() {
  const start = () => openStart(null, null).catch(complain);
  return empty(
    "No goals yet",
    h("p", { class: "muted" }, "A goal keeps an agent working until its sealed criteria pass, or says why it stopped."),
    h("button", { type: "button", class: "primary", onclick: start }, "Set your first goal"),
    h("p", { class: "muted" }, "Or start one from a terminal, and it appears here:"),
    h(
      "pre",
      { class: "output" },
      'sealgate goal run "Fix the parser" \\\n  --packet sealgate.toml \\\n  --agent codex',
    ),
  );
}
