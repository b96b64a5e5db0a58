/** @import {Result, Schema, Value} from "./api.js" */
/** @import {GraphModel, GraphNode} from "./graph_model.js" */
import { runQuery } from "./api.js";
import { formatCount } from "./dom.js";
import { getGroupColor, getPaletteColor } from "./graph_model.js";
import { formatJSON, formatValue, quoteName } from "./values.js";

const MAX_NODES = 3000;
const MAX_EDGES = 10_000;
const EXPANSION_SIZE = 50;
const NO_VALUE_COLOR = "#9aa0ad";

/**
 * Yields the nodes and relationships anywhere inside value.
 * @param {Value} value
 * @returns {Generator<Value>}
 */
function* findElements(value) {
  if (value.$type === "Node" || value.$type === "Relationship") yield value;
  else if (["List", "Path", "Map"].includes(value.$type)) for (const item of Object.values(value._value)) yield* findElements(item);
}

/** @param {any} node */
const getFirstLabel = (node) => node._labels[0] ?? "";

/**
 * Prefers a property that is called like a name or like the label, then any string, and then the element ID.
 * @param {any} node
 * @returns {string}
 */
function chooseCaption({ _properties: properties, _labels: labels, _element_id: id }) {
  const preferred = ["name", "title", ...labels.map((/** @type {string} */ label) => label.toLowerCase())];
  const keys = Object.keys(properties);
  const key =
    preferred.map((name) => keys.find((other) => other.toLowerCase() === name)).find(Boolean) ??
    keys.find((other) => /name|title|label/i.test(other)) ??
    keys.find((other) => properties[other].$type === "String");
  return key === undefined ? id : formatValue(properties[key]);
}

/**
 * Adds the elements in rows to model, and returns a sentence for each kind of element that it had to omit.
 * @param {GraphModel} model
 * @param {Value[][]} rows
 * @param {GraphNode} [origin]  New nodes start around it.
 */
export function addElements(model, rows, origin) {
  const elements = rows.flatMap((row) => row.flatMap((cell) => [...findElements(cell)]));
  const [omittedNodes, omittedEdges] = [new Set(), new Set()];
  const initialCount = model.nodes.size;
  /** @type {(properties: Record<string, Value>) => [string, string][]} */
  const listDetails = (properties) => Object.entries(properties).map(([key, item]) => [key, formatValue(item)]);
  for (const { $type, _value: node } of elements) {
    if ($type !== "Node" || model.nodes.has(node._element_id)) continue;
    if (model.nodes.size >= MAX_NODES) {
      omittedNodes.add(node._element_id);
      continue;
    }
    model.addNode(
      {
        id: node._element_id,
        group: getFirstLabel(node),
        title: node._labels.join(", ") || "Node",
        caption: chooseCaption(node),
        details: listDetails(node._properties),
        data: node,
      },
      origin,
      model.nodes.size - initialCount,
    );
  }
  for (const { $type, _value: edge } of elements) {
    if ($type !== "Relationship" || model.edges.has(edge._element_id)) continue;
    const item = { id: edge._element_id, title: edge._type, caption: edge._type, details: listDetails(edge._properties) };
    if (model.edges.size >= MAX_EDGES || !model.addEdge(item, edge._start_node_element_id, edge._end_node_element_id))
      omittedEdges.add(item.id);
  }
  const omissions = [];
  if (omittedNodes.size > 0)
    omissions.push(`The graph omits ${formatCount(omittedNodes.size, "node")}: it draws at most ${formatCount(MAX_NODES, "node")}.`);
  if (omittedEdges.size > 0) {
    omissions.push(
      `The graph omits ${formatCount(omittedEdges.size, "relationship")}: it draws at most ${formatCount(MAX_EDGES, "relationship")}, ` +
        "and only those whose nodes are drawn too.",
    );
  }
  return omissions;
}

/**
 * Returns the columns of result that can color its nodes: those whose values are all scalars.
 * @param {Result} result
 */
export const listScalarColumns = ({ columns, rows }) =>
  columns.filter((_, index) => rows.every((row) => row[index]._value === null || typeof row[index]._value !== "object"));

/**
 * Groups and colors the nodes of model by their value in a column of result, or by label if columnIndex is -1.
 * A row's value applies to the nodes in its first cell that has any, and a node keeps its first value that is not null.
 * @param {GraphModel} model
 * @param {Result} result
 * @param {number} columnIndex
 */
export function colorNodes(model, { columns, rows }, columnIndex) {
  const [groupByNode, colorByGroup] = [new Map(), new Map()];
  for (const row of columnIndex < 0 ? [] : rows.filter((candidate) => candidate[columnIndex]._value !== null)) {
    const group = `${columns[columnIndex]} = ${formatValue(row[columnIndex], true)}`;
    if (!colorByGroup.has(group)) colorByGroup.set(group, getPaletteColor(colorByGroup.size));
    const nodes = row.map((cell) => [...findElements(cell)].filter(({ $type }) => $type === "Node")).find(({ length }) => length > 0);
    for (const { _value: node } of nodes ?? []) groupByNode.set(node._element_id, groupByNode.get(node._element_id) ?? group);
  }
  for (const node of model.nodes.values()) {
    node.group = columnIndex < 0 ? getFirstLabel(node.data) : (groupByNode.get(node.id) ?? "No value");
    node.color = columnIndex < 0 ? getGroupColor(node.group) : (colorByGroup.get(node.group) ?? NO_VALUE_COLOR);
  }
}

/**
 * Adds some of node's relationships that model lacks, with their other nodes, and returns sentences about what remains.
 * @param {GraphModel} model
 * @param {GraphNode} node
 * @param {Schema} schema
 */
export async function expandNode(model, node, schema) {
  // The label and the key only let the engine seek the node; the element ID identifies it.
  const label = getFirstLabel(node.data);
  const key = schema.labels.find(({ name }) => name === label)?.properties?.find((property) => property.key)?.name ?? "";
  const keyValue = node.data._properties[key];
  const hasKey = ["Integer", "String"].includes(keyValue?.$type);
  const pattern =
    `MATCH (n${label && `:${quoteName(label)}`}${hasKey ? ` {${quoteName(key)}: $key}` : ""}) WHERE elementId(n) = $id ` +
    "MATCH (n)-[r]-(m) WHERE NOT elementId(r) IN $drawn";
  const drawn = [...model.edges.values()].filter(({ source, target }) => source === node || target === node).map(({ id }) => id);
  const parameters = `{"id":${JSON.stringify(node.id)},"drawn":${JSON.stringify(drawn)},"key":${hasKey ? formatJSON(keyValue) : null}}`;
  const { rows, isTruncated } = await runQuery(`${pattern} RETURN r, m LIMIT ${EXPANSION_SIZE + 1}`, parameters, EXPANSION_SIZE);
  const messages = addElements(model, rows, node);
  if (isTruncated) messages.push(`${node.caption} has more relationships than these ${EXPANSION_SIZE}. Expand it again for the next ones.`);
  if (rows.length === 0) messages.push(`${node.caption} has no further relationships.`);
  return messages;
}
