// Making and finding elements. Strings only ever become text nodes.

/** @import {Name} from "./data.js" */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) {
    element.className = className;
  }
  element.append(...children);
  return element;
}

/**
 * Returns an element that the page's template always has.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) {
    throw new Error(`the page has no ${selector}`);
  }
  return element;
}

/** @param {Name} name */
export function shown(name) {
  return name.short ?? name.whole;
}

/**
 * @param {string} text
 * @param {string} query
 */
export function contains(text, query) {
  return text.toLowerCase().includes(query.toLowerCase());
}

/**
 * Returns what to search for. A phone's keyboard adds a space after each word.
 * @param {HTMLInputElement | null} input
 */
export function queryIn(input) {
  return input?.value.trim() ?? "";
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
