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

/**
 * @param {string} text @param {() => void} action @param {Record<string, string>} attributes
 */
function actionButton(text, action, attributes = {}) {
  const button = el("button", attributes, text);
  button.onclick = action;
  return button;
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

/** @param {string} time In ISO form. */
function timeText(time) {
  return `${time.slice(0, 16).replace("T", " ")} UTC`;
}

/** @param {string} time In ISO form. */
function ageText(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ago` : `${Math.floor(hours / 24)} days ago`;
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
