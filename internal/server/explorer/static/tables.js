/** @import {PlanStep, Result} from "./api.js" */
import { createElement, createEmptyState, formatCount, formatNumber, truncateText } from "./dom.js";
import { formatValue, isNumber } from "./values.js";

const PAGE_SIZE = 200;
const MAX_CELL_LENGTH = 500;

/**
 * @param {string[]} headings
 * @param {(index: number) => boolean} isNumeric
 * @param {HTMLElement} body
 */
function createTable(headings, isNumeric, body) {
  const cells = headings.map((heading, index) =>
    createElement("th", { scope: "col", className: isNumeric(index) ? "numeric" : "" }, heading),
  );
  return createElement("table", {}, createElement("thead", {}, createElement("tr", {}, ...cells)), body);
}

/**
 * Shows result's rows in container, a page at a time.
 * @param {HTMLElement} container
 * @param {Result} result
 */
export function renderRows(container, { columns, rows }) {
  if (rows.length === 0) return container.replaceChildren(createEmptyState("The query returned no rows."));
  const body = createElement("tbody");
  const moreButton = createElement("button", { type: "button", className: "quiet", onclick: () => appendPage() });
  const appendPage = () => {
    for (const row of rows.slice(body.children.length, body.children.length + PAGE_SIZE)) {
      body.append(
        createElement(
          "tr",
          {},
          ...row.map((cell) =>
            createElement(
              "td",
              {
                className: isNumber(cell) ? "numeric" : cell.$type === "Null" ? "muted" : "",
              },
              truncateText(formatValue(cell), MAX_CELL_LENGTH),
            ),
          ),
        ),
      );
    }
    moreButton.hidden = body.children.length === rows.length;
    moreButton.textContent = `Show more (${formatCount(rows.length - body.children.length, "row")} not shown)`;
  };
  appendPage();
  container.replaceChildren(
    createTable(columns, (index) => isNumber(rows[0][index]), body),
    moreButton,
  );
}

/**
 * Lists step and its inputs in execution order. A step's first child is its input, and the others are its subqueries.
 * @param {PlanStep} step
 * @param {number} depth
 * @returns {{step: PlanStep, depth: number}[]}
 */
function listSteps(step, depth) {
  const [input, ...subqueries] = step.children;
  return [...(input ? listSteps(input, depth) : []), { step, depth }, ...subqueries.flatMap((child) => listSteps(child, depth + 1))];
}

/**
 * @param {HTMLElement} container
 * @param {PlanStep} plan
 */
export function renderPlan(container, plan) {
  const steps = listSteps(plan, 0).slice(0, -1); // the root only returns the rows
  const maxTime = steps.reduce((max, { step }) => Math.max(max, step.time ?? 0), 1);
  /** @param {...(Node | string)} content */
  const createNumberCell = (...content) => createElement("td", { className: "numeric" }, ...content);
  const rows = steps.map(({ step, depth }) => {
    const operator = createElement("td", { className: "operator" }, depth > 0 ? "↳ " : "", step.operatorType);
    operator.style.paddingLeft = `${14 + 20 * depth}px`;
    const measurements =
      step.time === undefined
        ? []
        : [
            createNumberCell(formatNumber(step.records ?? 0)),
            createNumberCell(
              `${(step.time / 1e6).toFixed(3)} ms`,
              createElement("meter", { max: maxTime, value: step.time, ariaHidden: "true" }),
            ),
          ];
    return createElement(
      "tr",
      {},
      operator,
      createElement("td", { className: "details" }, step.arguments.Details),
      createNumberCell(formatNumber(step.arguments.EstimatedRows)),
      ...measurements,
    );
  });
  const headings = ["Operator", "Details", "Estimated rows", ...(plan.time === undefined ? [] : ["Rows", "Time"])];
  container.replaceChildren(createTable(headings, (index) => index >= 2, createElement("tbody", {}, ...rows)));
}
