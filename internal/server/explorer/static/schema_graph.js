/** @import {ElementSchema, Schema} from "./api.js" */
import { formatCount, formatNumber } from "./dom.js";
import { GraphModel } from "./graph_model.js";
import { quoteName } from "./values.js";

const MAX_PATTERNS = 500;

/** @param {string} label */
export const getLabelQuery = (label) => `MATCH (n:${quoteName(label)}) RETURN n LIMIT 50`;

/**
 * @param {string} type
 * @param {string} from  Labels in Cypher's syntax, or "".
 * @param {string} to
 */
export const getPatternQuery = (type, from = "", to = "") =>
  `MATCH path = (${from && `:${from}`})-[:${quoteName(type)}]->(${to && `:${to}`}) RETURN path LIMIT 50`;

/**
 * @param {ElementSchema | undefined} element
 * @returns {[string, string][]}
 */
const listProperties = (element) => (element?.properties ?? []).map(({ name, type, key }) => [name, key ? `${type} (key)` : type]);

/**
 * Returns a diagram with a node for each kind of node and an edge for each pattern. Each item's data is a starter query.
 * @param {Schema} schema
 */
export function buildSchemaModel({ labels, types, patterns }) {
  const model = new GraphModel();
  const shown = patterns.toSorted((a, b) => b.count - a.count).slice(0, MAX_PATTERNS);
  /** @type {Set<ElementSchema>} */
  const coveredLabels = new Set();
  /** @param {string} id  One or more labels in Cypher's syntax, such as Post:Message. */
  const addKind = (id) => {
    const members = labels.filter(({ name }) => `:${id}:`.includes(`:${quoteName(name)}:`));
    for (const member of members) coveredLabels.add(member);
    const label = members.toSorted((a, b) => a.count - b.count).at(0);
    const name = members.map((member) => member.name).join(":") || "No label";
    model.addNode({
      id,
      group: label?.name ?? "",
      title: label ? `${name}: ${formatCount(label.count, "node")}` : name,
      details: listProperties(label),
      caption: label ? `${name}  ${formatNumber(label.count)}` : name,
      data: `MATCH (n${id && `:${id}`}) RETURN n LIMIT 50`,
    });
  };
  for (const id of new Set(shown.flatMap(({ from, to }) => [from, to]))) addKind(id);
  for (const label of labels.slice(0, MAX_PATTERNS)) if (!coveredLabels.has(label)) addKind(quoteName(label.name));
  shown.forEach(({ from, type, to, count }, index) =>
    model.addEdge(
      {
        id: String(index),
        title: `${type}: ${formatCount(count, "relationship")}`,
        caption: `${type}  ${formatNumber(count)}`,
        details: listProperties(types.find(({ name }) => name === type)),
        data: getPatternQuery(type, from, to),
      },
      from,
      to,
    ),
  );
  const omissions =
    patterns.length > shown.length ? [`The diagram shows the ${MAX_PATTERNS} largest of ${formatCount(patterns.length, "pattern")}.`] : [];
  return { model, omissions };
}
