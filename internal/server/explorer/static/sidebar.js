/** @import {Schema} from "./api.js" */
import { createElement, createSwatch, formatNumber, getElement } from "./dom.js";
import { getGroupColor } from "./graph_model.js";
import { getLabelQuery, getPatternQuery } from "./schema_graph.js";

/** @typedef {(query: string, parameters: string) => void} QueryHandler */

const HISTORY_KEY = "quiver-history";
const MAX_HISTORY_LENGTH = 30;
const MAX_LIST_LENGTH = 200;

/**
 * @param {string} id
 * @param {HTMLElement[]} buttons
 * @param {string} emptyMessage
 */
function renderList(id, buttons, emptyMessage) {
  const note =
    buttons.length > MAX_LIST_LENGTH ? `${formatNumber(buttons.length - MAX_LIST_LENGTH)} more` : buttons.length ? "" : emptyMessage;
  getElement(id, HTMLElement).replaceChildren(...buttons.slice(0, MAX_LIST_LENGTH), createElement("p", { className: "muted" }, note));
}

/**
 * @param {Schema} schema
 * @param {QueryHandler} onQuery
 */
export function renderSchemaLists({ labels, types }, onQuery) {
  /** @type {(name: string, count: number, query: string, ...icon: Node[]) => HTMLElement} */
  const createEntry = (name, count, query, ...icon) =>
    createElement(
      "button",
      { type: "button", onclick: () => onQuery(query, "") },
      ...icon,
      createElement("span", { className: "name" }, name),
      createElement("span", { className: "muted" }, formatNumber(count)),
    );
  renderList(
    "labels",
    labels.map(({ name, count }) => createEntry(name, count, getLabelQuery(name), createSwatch(getGroupColor(name)))),
    "None",
  );
  renderList(
    "types",
    types.map(({ name, count }) => createEntry(name, count, getPatternQuery(name))),
    "None",
  );
}

/**
 * Queries can contain private values, so the history lasts only as long as the tab.
 * @returns {{query: string, parameters: string}[]}
 */
const readHistory = () => JSON.parse(sessionStorage.getItem(HISTORY_KEY) ?? "[]");

/**
 * @param {string} query
 * @param {string} parameters
 */
export function addToHistory(query, parameters) {
  const entries = [{ query, parameters }, ...readHistory().filter((entry) => entry.query !== query)];
  if (query.length + parameters.length < 50_000) sessionStorage.setItem(HISTORY_KEY, JSON.stringify(entries.slice(0, MAX_HISTORY_LENGTH)));
}

/** @param {QueryHandler} onQuery */
export function renderHistory(onQuery) {
  renderList(
    "history",
    readHistory().map(({ query, parameters }) =>
      createElement(
        "button",
        {
          type: "button",
          title: query,
          onclick: () => onQuery(query, parameters),
        },
        createElement("span", { className: "name" }, query),
      ),
    ),
    "Queries that you run appear here.",
  );
}
