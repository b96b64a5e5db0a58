/** @import {Result, Value} from "./api.js" */

/** @param {string} name */
export const quoteName = (name) => (/^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : `\`${name.replaceAll("`", "``")}\``);

/** @param {Value} value */
export const isNumber = (value) => ["Integer", "Float", "Decimal"].includes(value.$type);

/**
 * Returns value in Cypher's notation. A string is quoted only if isNested.
 * @param {Value} value
 * @returns {string}
 */
export function formatValue({ $type, _value: content }, isNested = false) {
  /** @param {Record<string, Value>} entries */
  const formatEntries = (entries) =>
    `{${Object.entries(entries)
      .map(([key, item]) => `${quoteName(key)}: ${formatValue(item, true)}`)
      .join(", ")}}`;
  /** @param {string[]} names */
  const formatElement = (names) => {
    const properties = Object.keys(content._properties).length > 0 ? ` ${formatEntries(content._properties)}` : "";
    return (names.map((name) => `:${quoteName(name)}`).join("") + properties).trim();
  };
  const items = /** @type {Value[]} */ (content);
  switch ($type) {
    case "String":
      return isNested ? JSON.stringify(content) : content;
    case "List":
      return `[${items.map((item) => formatValue(item, true)).join(", ")}]`;
    case "Map":
      return formatEntries(content);
    case "Node":
      return `(${formatElement(content._labels)})`;
    case "Relationship":
      return `[${formatElement([content._type])}]`;
    case "Path":
      return items
        .map((item, index) => {
          if (item.$type === "Node") return formatValue(item);
          const isForward = item._value._start_node_element_id === items[index - 1]._value._element_id;
          return isForward ? `-${formatValue(item)}->` : `<-${formatValue(item)}-`;
        })
        .join("");
    default:
      return String(content);
  }
}

/**
 * Returns value as plain JSON. Numbers are copied as text, so they keep all their digits.
 * @param {Value} value
 * @returns {string}
 */
export function formatJSON(value) {
  const { $type, _value: content } = value;
  if (isNumber(value) && /\d$/.test(content)) return content;
  if (Array.isArray(content)) return `[${content.map(formatJSON).join(",")}]`;
  if ($type === "Map")
    return `{${Object.entries(content)
      .map(([key, item]) => `${JSON.stringify(key)}:${formatJSON(item)}`)
      .join(",")}}`;
  if (!content?._properties) return JSON.stringify(content);
  const { _element_id, _labels, _type, _start_node_element_id, _end_node_element_id, _properties } = content;
  const fields = { element_id: _element_id, labels: _labels, type: _type, start: _start_node_element_id, end: _end_node_element_id };
  return `${JSON.stringify(fields).slice(0, -1)},"properties":${formatJSON({ $type: "Map", _value: _properties })}}`;
}

/** @param {Result} result */
export function formatResultJSON({ columns, rows }) {
  const objects = rows.map((row) => `{${row.map((cell, index) => `${JSON.stringify(columns[index])}:${formatJSON(cell)}`).join(",")}}`);
  return `[\n${objects.join(",\n")}\n]\n`;
}

/**
 * Quotes a CSV field. A leading apostrophe keeps a spreadsheet from evaluating text as a formula.
 * @param {string} text
 */
const quoteField = (text) => `"${(/^(\s*[=+\-@]|[\t\r])/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

/** @param {Result} result */
export function formatResultCSV({ columns, rows }) {
  /** @param {Value} cell */
  const formatCell = (cell) => {
    if (cell._value === null) return "";
    if (typeof cell._value === "object") return quoteField(formatJSON(cell));
    return (isNumber(cell) && /\d$/.test(cell._value)) || cell.$type === "Boolean" ? String(cell._value) : quoteField(cell._value);
  };
  return [columns.map(quoteField), ...rows.map((row) => row.map(formatCell))].map((fields) => `${fields.join(",")}\r\n`).join("");
}
