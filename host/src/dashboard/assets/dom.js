// @ts-check
// Builds elements, and updates the page in place. Strings only ever become text nodes, so nothing can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | (() => unknown)>} Attributes */

/**
 * An element. An attribute that is false or missing is left out, and `onclick` may be a function.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.onclick = () => void value();
    } else if (isGiven(value)) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...nodes(children));
  return element;
}

/**
 * Gives `parent` these children, keeping each node that can stay, and with it focus, selection and scroll position.
 * An element with a `data-key` stands only for the one with the same key.
 * @param {Element} parent
 * @param {Child[]} children
 * @returns {void}
 */
export function patch(parent, ...children) {
  const spare = Map.groupBy([...parent.childNodes], identity);
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const unused of [...spare.values()].flat()) {
    unused.remove();
  }
  const focused = document.activeElement;
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) {
      place = place.nextSibling;
    } else {
      parent.insertBefore(node, place);
    }
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * The element of the page with this id.
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {(value: unknown) => boolean} */
const isGiven = (value) => value !== false && value !== null && value !== undefined;

/** @type {(children: Child[]) => Node[]} */
const nodes = (children) =>
  children
    .flat(2)
    .filter(isGiven)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));

/** @type {(node: Node) => string} */
const identity = (node) => `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? "") : ""}`;

/** @type {(old: Node, fresh: Node) => Node} */
function update(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
    }
    return old;
  }
  // Whether a <details> is open is the reader's choice.
  const names = new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) {
      old.removeAttribute(name);
    } else if (value !== old.getAttribute(name)) {
      old.setAttribute(name, value);
    }
  }
  old.onclick = fresh.onclick;
  patch(old, [...fresh.childNodes]);
  return old;
}
