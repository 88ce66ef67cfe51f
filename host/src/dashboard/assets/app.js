// @ts-check
// Shows the page that the address names, and keeps it current.

import { call, messageOf, watch } from "./api.js";
import { boardPage } from "./board.js";
import { complain } from "./controls.js";
import { byId, h, patch } from "./dom.js";
import { openStart } from "./forms.js";
import { goalPage } from "./goal.js";
import { empty, withCode } from "./parts.js";

/** @import { Board, Detail } from "./types.js" */

const CONNECTION = {
  live: ["achieved", "● Live"],
  lost: ["attention", "○ Reconnecting…"],
  expired: ["attention", "○ Restarted: open its new address"],
};

/** What is on show: how to draw it again, and how soon its clocks need that. */
let view = { hash: /** @type {string | null} */ (null), draw: () => {}, tickMs: 60_000 };
let [loading, stale, tick] = [false, false, 0];

/** @returns {{ goal: string | undefined, query: URLSearchParams }} */
function route() {
  const [path, query] = location.hash.split("?");
  return { goal: path.match(/^#\/goal\/([\w-]+)$/)?.[1], query: new URLSearchParams(query) };
}

/** @returns {Promise<typeof view>} */
async function load() {
  const [{ goal, query }, hash, page] = [route(), location.hash, byId("page")];
  try {
    if (!goal) {
      /** @type {Board} */
      const board = await call(`board?${query}`);
      return { hash, draw: () => patch(page, boardPage(board, query)), tickMs: 60_000 };
    }
    /** @type {Detail} */
    const detail = await call(`goals/${goal}?${query}`);
    const loaded = Date.now();
    const tickMs = detail.gauges.some((gauge) => gauge.ticking) ? 1000 : 60_000;
    return { hash, draw: () => patch(page, goalPage(detail, Date.now() - loaded)), tickMs };
  } catch (thrown) {
    const unanswered = thrown instanceof Error && !thrown.cause;
    if (unanswered && hash === view.hash) {
      return view;
    }
    const why = h("p", { class: "problem" }, withCode(messageOf(thrown)));
    const failure = empty("This page cannot be shown", why, h("a", { href: "#/" }, "Show all goals"));
    return { hash, draw: () => patch(page, failure.cloneNode(true)), tickMs: 60_000 };
  }
}

/** @returns {void} */
function draw() {
  clearTimeout(tick);
  view.draw();
  tick = setTimeout(draw, view.tickMs);
}

/** One request at a time, and one more if anything changed meanwhile. @returns {Promise<void>} */
async function refresh() {
  stale = true;
  while (stale && !loading) {
    [loading, stale] = [true, false];
    const before = view.hash;
    view = await load();
    loading = false;
    draw();
    if (before !== null && (before.split("?")[0] || "#/") !== (view.hash?.split("?")[0] || "#/")) {
      scrollTo(0, 0);
      byId("page").focus({ preventScroll: true });
    }
  }
}

addEventListener("hashchange", refresh);
addEventListener("stale", () => {
  draw();
  refresh();
});
byId("new-goal").onclick = () => openStart(route().query.get("folder"), null).catch(complain);
refresh();
watch(
  (what) => (what === "goals" || route().goal) && refresh(),
  (state) => {
    const [tone, words] = CONNECTION[state];
    patch(byId("connection"), h("span", { "data-tone": tone }, words));
  },
);
