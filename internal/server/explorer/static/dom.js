/**
 * Creates an element. Strings among the children become text nodes, so data is never parsed as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} Element
 * @param {string} id
 * @param {new () => Element} type
 * @returns {Element}
 */
export function getElement(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${type.name} with the id ${id}`);
  return element;
}

/** @param {string} message */
export const createEmptyState = (message) => createElement("p", { className: "empty" }, message);

/** @param {string} color */
export function createSwatch(color) {
  const swatch = createElement("span", { className: "swatch" });
  swatch.style.background = color;
  return swatch;
}

/** @param {number} count */
export const formatNumber = (count) => count.toLocaleString("en-US");

/**
 * @param {number} count
 * @param {string} noun
 */
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {string} text
 * @param {number} maxLength
 */
export const truncateText = (text, maxLength) => (text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text);
