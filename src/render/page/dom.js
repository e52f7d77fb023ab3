"use strict";

/** @typedef {Node | string | null | false} Child */

/**
 * Makes an element. Strings become text nodes, and this is the only way that text enters the page.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Child} children
 */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {WeakMap<Element, string>} */
const shownData = new WeakMap();

/**
 * Refills an element only when its data has changed, so that a selection survives live updates.
 * @param {HTMLElement} element
 * @param {unknown} data
 * @param {() => Child[]} build
 */
function refill(element, data, build) {
  const text = JSON.stringify(data);
  if (shownData.get(element) === text) return;
  shownData.set(element, text);
  element.replaceChildren(el("div", {}, ...build()));
  element.hidden = !element.firstChild?.hasChildNodes();
}

/** @param {string} name A custom property of page.css, without the dashes. */
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} value */
function numberText(value) {
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-3 && size < 1e6)) return String(Number(value.toPrecision(5)));
  return Number(value.toPrecision(3)).toExponential();
}

/** @param {LogPosition} position @param {string} stepWord */
function positionText({ epoch, step }, stepWord) {
  const parts = [epoch !== null && `epoch ${epoch}`, step !== null && `${stepWord} ${step}`];
  return parts.filter(Boolean).join(", ");
}

/** @param {string} headline */
function badge(headline) {
  return el("span", { class: `badge ${headline.toLowerCase()}` }, headline);
}

/** @param {string} kind @param {string} text */
function keyItem(kind, text) {
  return el("span", {}, el("i", { class: `symbol ${kind}` }), text);
}

/** @param {unknown} problem */
function messageOf(problem) {
  return problem instanceof Error ? problem.message : String(problem);
}
