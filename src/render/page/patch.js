"use strict";

// Sections are built afresh from their data, and the page is then edited to match. So what the
// reader has selected, focused or opened outlives an update. A handler must not rely on the element
// that it was built with, since it may be moved to an older one.

const HANDLERS = ["onclick", "onchange", "onsubmit"];

/** @type {WeakMap<Element, string>} */
const shownData = new WeakMap();

/**
 * Shows what `build` makes of the data, unless that is shown already. An empty element is hidden.
 * @param {HTMLElement} element @param {unknown} data @param {() => Child[]} build
 */
function refill(element, data, build) {
  const text = JSON.stringify(data);
  if (shownData.get(element) === text) return;
  shownData.set(element, text);
  patch(element, el("div", {}, ...build()));
  element.hidden = !element.firstChild?.hasChildNodes();
}

/**
 * Makes these the parent's children, keeping every node that can be kept.
 * @param {Node} parent @param {...Child} children
 */
function patch(parent, ...children) {
  patchChildren(parent, el("div", {}, ...children));
}

/** @param {Node} parent @param {Node} model */
function patchChildren(parent, model) {
  const wanted = [...model.childNodes];
  const kept = counterparts([...parent.childNodes], wanted);
  const staying = new Set(kept);
  for (const node of [...parent.childNodes]) if (!staying.has(node)) node.remove();
  let next = parent.firstChild;
  wanted.forEach((fresh, index) => {
    const node = kept[index] ?? fresh;
    if (node !== fresh) patchNode(node, fresh);
    // Moving a node would take its focus or selection, so the others move around it.
    if (node === next || (node !== fresh && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/**
 * For each wanted node, the old one with its `data-key` and text, or else with its key alone.
 * @param {ChildNode[]} old @param {ChildNode[]} wanted
 */
function counterparts(old, wanted) {
  const kind = (/** @type {Node} */ node) =>
    `${node.nodeName} ${node instanceof HTMLElement ? node.dataset.key : ""}`;
  const kindAndText = (/** @type {Node} */ node) => `${kind(node)} ${node.textContent}`;
  // A canvas's pixels cannot be patched.
  const free = new Set(old.filter((node) => node.nodeName !== "CANVAS"));
  /** @type {(ChildNode | undefined)[]} */
  const found = [];
  for (const likeness of [kindAndText, kind]) {
    /** @type {Map<string, ChildNode[]>} */
    const alike = new Map();
    for (const node of free) {
      const name = likeness(node);
      if (!alike.get(name)?.push(node)) alike.set(name, [node]);
    }
    wanted.forEach((node, index) => {
      const match = (found[index] ??= alike.get(likeness(node))?.shift());
      if (match) free.delete(match);
    });
  }
  return found;
}

/** @param {Node} node */
function isInUse(node) {
  const selection = getSelection();
  return node.contains(document.activeElement) ||
    (selection?.isCollapsed === false && node.contains(selection.anchorNode));
}

/** @param {Node} node @param {Node} model */
function patchNode(node, model) {
  if (node instanceof Text) return patchText(node, model.textContent ?? "");
  if (!(node instanceof Element && model instanceof Element)) return;
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const ticked = node instanceof HTMLInputElement ? ["checked", "indeterminate"] : [];
  for (const name of [...HANDLERS, ...ticked]) Reflect.set(node, name, Reflect.get(model, name));
  patchChildren(node, model);
}

/**
 * Replaces only the stretch that differs, which leaves a selection beside it alone.
 * @param {Text} node @param {string} text
 */
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/** News waits while this is true: a link that moved between press and release loses the click. */
let isPressed = false;
addEventListener("pointerdown", (event) => (isPressed = event.button === 0), true);
// A menu or another window can swallow the release.
addEventListener("pointermove", (event) => (isPressed &&= event.buttons > 0), true);
for (const type of ["pointerup", "pointercancel", "keydown", "change"]) {
  addEventListener(type, () => (isPressed = false), true);
}
addEventListener("blur", () => (isPressed = false));
