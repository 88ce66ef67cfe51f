// @ts-check
// The page of one goal.

import { address } from "./api.js";
import { controls } from "./controls.js";
import { h } from "./dom.js";
import { chip, duration, nextAction, withCode } from "./parts.js";

/** @import { Detail, Epoch, Evidence, Finding, Gauge, Line, Status } from "./types.js" */

/** @type {Record<Status, string>} */
const SYMBOLS = { met: "✓", unmet: "✗", blocked: "■", failed: "!", skipped: "–" };
const REGRESSED = "↓";

/**
 * @param {Detail} detail
 * @param {number} age How many milliseconds ago the server sent it.
 * @returns {HTMLElement[]}
 */
export function goalPage(detail, age) {
  const { card, epoch } = detail;
  document.title = `${card.chip}: ${card.title} · sealgate`;
  /** @type {(file: string, label: string) => HTMLElement} */
  const download = (file, label) =>
    h("a", { class: "button", href: address(`goals/${card.goal}/${file}`), download: true }, label);
  const summary = h(
    "section",
    { class: "panel", "data-tone": card.group, "data-key": card.goal },
    chip(card),
    h("h1", { class: "title" }, card.title),
    h(
      "dl",
      { class: "facts" },
      detail.facts.map(([name, value]) =>
        h("div", {}, h("dt", {}, name), h("dd", {}, name === "Worker" ? withCode(value) : value)),
      ),
    ),
    nextAction(card),
    h(
      "div",
      { class: "actions" },
      detail.receipt && [download("receipt", "Download receipt"), download("key", "Public key")],
      controls(card),
    ),
  );
  return [
    h("a", { class: "back", href: "#/" }, "← All goals"),
    summary,
    h(
      "div",
      { class: "gauges" },
      detail.gauges.map((one) => gauge(one, age)),
    ),
    panel("Criteria by epoch", ...grid(detail)),
    h(
      "div",
      { class: "columns" },
      h("div", {}, findings(epoch)),
      h("div", {}, epoch.number > 0 && [changes(epoch), output(epoch)], journal(detail)),
    ),
  ];
}

/** @type {(title: string, ...content: (HTMLElement | false)[]) => HTMLElement} */
const panel = (title, ...content) => h("section", { class: "panel" }, h("h2", {}, title), content);

/** @type {(words: string) => HTMLElement} */
const muted = (words) => h("p", { class: "muted" }, words);

/** @type {(gauge: Gauge, age: number) => HTMLElement} */
function gauge({ name, unit, used, limit, ticking }, age) {
  /** @type {(amount: number) => string} */
  const show = { ms: duration, usd: dollars, count: (/** @type {number} */ count) => count.toLocaleString() }[unit];
  const now = (used ?? 0) + (ticking ? age : 0);
  const bound = limit !== null ? `of ${show(limit)}` : used === null ? "not reported" : "with no limit";
  return h(
    "section",
    { class: "panel", "data-tone": limit !== null && now >= limit ? "paused" : "active" },
    h("h2", {}, name),
    h("p", {}, h("strong", {}, used === null ? "–" : show(now)), h("span", { class: "muted" }, ` ${bound}`)),
    limit !== null && h("progress", { max: limit, value: now, "aria-label": name }),
  );
}

/** @type {(amount: number) => string} */
const dollars = (amount) => `$${amount.toFixed(2)}`;

/** @type {(detail: Detail) => HTMLElement[]} */
function grid({ card, epoch, grid: { epochs, latest, rows } }) {
  if (rows.length === 0) {
    return [muted("Nothing has been verified yet.")];
  }
  const heads = epochs.map((number) => {
    const href = `#/goal/${card.goal}${number === latest ? "" : `?epoch=${number}`}`;
    const label = number ? `Epoch ${number}` : "Start";
    const attributes = { href, "aria-label": label, "aria-current": number === epoch.number && "true" };
    return h("th", { scope: "col" }, h("a", attributes, number || "Start"));
  });
  const body = rows.map(({ id, statuses }) => {
    const cells = statuses.map((status, at) => cell(status, statuses.slice(0, at).findLast(isDecided)));
    return h("tr", {}, h("th", { scope: "row", title: id }, id), cells);
  });
  const table = h(
    "table",
    { class: "grid" },
    h("thead", {}, h("tr", {}, h("th", {}, "Epoch"), heads)),
    h("tbody", {}, body),
  );
  const legend = [...Object.entries(SYMBOLS), ["regressed", REGRESSED]].map(([status, symbol]) =>
    h("li", { "data-tone": status === "regressed" ? "unmet" : status }, h("b", {}, symbol), ` ${status}`),
  );
  return [h("div", { class: "scroll from-end" }, table), h("ul", { class: "legend", "aria-hidden": "true" }, legend)];
}

/** @type {(status: Status | null) => boolean} */
const isDecided = (status) => status === "met" || status === "unmet";

/** @type {(status: Status | null, before: Status | null | undefined) => HTMLElement} */
function cell(status, before) {
  const regressed = status === "unmet" && before === "met";
  const words = regressed ? "regressed to unmet" : (status ?? "not verified");
  const symbol = regressed ? REGRESSED : status ? SYMBOLS[status] : "·";
  return h(
    "td",
    { "data-tone": status, class: regressed && "regressed", title: words },
    h("span", { "aria-hidden": "true" }, symbol),
    h("span", { class: "unseen" }, words),
  );
}

/** @type {(epoch: Epoch) => HTMLElement} */
function findings({ verified, findings }) {
  const content = verified === null ? [muted("There is no verdict yet.")] : findings.map(finding);
  return panel(verified ? `Evidence in epoch ${verified}` : "Evidence at the start", ...content);
}

/** @type {(finding: Finding) => HTMLElement} */
function finding({ id, text, status, reason, suggestion, evidence, sources, more }) {
  return h(
    "details",
    { class: "finding", open: status !== "met", "data-tone": status, "data-key": `${id} ${status}` },
    h("summary", {}, h("span", { class: "chip" }, `${SYMBOLS[status]} ${status}`), h("b", {}, id), text && ` ${text}`),
    h("p", { class: "reason" }, withCode(reason)),
    evidence.map((one, at) => source(one, sources[at])),
    more > 0 && muted(`and ${more.toLocaleString()} more`),
    suggestion && h("p", { class: "next" }, h("b", {}, "Fix: "), withCode(suggestion)),
  );
}

/** @type {(evidence: Evidence, around: Line[]) => HTMLElement} */
function source({ path, line, excerpt, note }, around) {
  /** @type {Line[]} */
  const lines = around.length > 0 ? around : excerpt ? [[line, excerpt]] : [];
  const rows = lines.map(([number, text]) => {
    const cited = line && number === line ? "cited" : "";
    return [h("span", { class: `number ${cited}` }, cited && "› ", number), h("span", { class: cited }, text)];
  });
  const place = path && h("code", {}, line ? `${path}:${line}` : path);
  return h(
    "div",
    { class: "source" },
    (place || note) && h("p", {}, place, " ", note),
    rows.length > 0 && h("pre", {}, rows),
  );
}

/** @type {(epoch: Epoch) => HTMLElement} */
function changes({ number, changes, moreChanges }) {
  const items = (changes ?? []).map(({ path, kind }) =>
    h("li", { "data-tone": kind }, h("span", {}, kind), h("code", {}, path)),
  );
  const list = h("ul", { class: "changes scroll", tabindex: 0, "aria-label": "Changed files" }, items);
  return panel(
    `Changed in epoch ${number}`,
    items.length > 0 ? list : muted(changes ? "No file changed." : "Changes are listed once it is verified."),
    moreChanges > 0 && muted(`and ${moreChanges.toLocaleString()} more`),
  );
}

/** @type {(epoch: Epoch) => HTMLElement} */
const output = ({ number, output }) =>
  panel(
    `Worker's output in epoch ${number}`,
    output
      ? h("div", { class: "output", tabindex: 0 }, h("pre", {}, output))
      : muted("The worker has printed nothing."),
  );

/** @type {(detail: Detail) => HTMLElement} */
function journal({ journal }) {
  const items = journal.map(({ number, at, actor, text }) => {
    const date = new Date(at);
    const time = h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, date.toLocaleTimeString());
    return h(
      "li",
      { "data-key": number },
      time,
      h("p", {}, withCode(text), actor !== "driver" && h("span", { class: "muted" }, ` (${actor})`)),
    );
  });
  return panel(
    "Journal",
    h("ol", { class: "journal scroll", tabindex: 0, "aria-label": "Journal, newest first" }, items),
  );
}
