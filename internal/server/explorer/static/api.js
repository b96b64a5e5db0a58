/**
 * @typedef {{$type: string, _value: any}} Value  A value in the Query API's typed JSON. Numbers are strings, so they stay exact.
 * @typedef {{operatorType: string, children: PlanStep[], arguments: Record<string, any>, records?: number, time?: number}} PlanStep
 * @typedef {{columns: string[], rows: Value[][], isTruncated: boolean, notices: string[], plan?: PlanStep}} Result
 * @typedef {{name: string, count: number, properties: {name: string, type: string, key?: boolean}[] | null}} ElementSchema
 * @typedef {{from: string, type: string, to: string, count: number}} Pattern
 * @typedef {{labels: ElementSchema[], types: ElementSchema[], patterns: Pattern[], property_keys: string[],
 *   keywords: string[], functions: Record<string, string>}} Schema
 */

const TOKEN_KEY = "quiver-token";

/** An error that the server reported. line and column count from 1, and are 0 if it has no position. */
export class ServerError extends Error {
  /** @param {{code: string, message: string, line?: number, column?: number}} error */
  constructor({ code, message, line = 0, column = 0 }) {
    super(message);
    this.isUnauthorized = code.endsWith(".Unauthorized");
    this.line = line;
    this.column = column;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {string} authorization
 */
async function fetchJSON(path, options = {}, authorization = `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`) {
  const headers = { Authorization: authorization, Accept: "application/vnd.neo4j.query", "Content-Type": "application/json" };
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not respond. Check that quiver serve is still running.");
  });
  const body = await response.json();
  if (body.errors) throw new ServerError(body.errors[0]);
  return body;
}

export const hasSession = () => sessionStorage.getItem(TOKEN_KEY) !== null;

/**
 * Exchanges a password or a one-time token for the session's token.
 * @param {{password: string} | {token: string}} credentials
 */
export async function signIn(credentials) {
  const authorization =
    "token" in credentials
      ? `Bearer ${credentials.token}`
      : `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`neo4j:${credentials.password}`)))}`;
  sessionStorage.setItem(TOKEN_KEY, (await fetchJSON("/session", { method: "POST" }, authorization)).token);
}

/** @returns {Promise<Schema>} */
export async function fetchSchema() {
  const schema = await fetchJSON("/schema");
  for (const key of ["labels", "types", "patterns", "property_keys"]) schema[key] ??= [];
  return schema;
}

/**
 * @param {string} statement
 * @param {string} parameters  A JSON object, which is sent as written so that large integers are not rounded.
 * @param {number} maxRows  0 for all rows.
 * @param {AbortSignal} [signal]
 * @returns {Promise<Result>}
 */
export async function runQuery(statement, parameters, maxRows, signal) {
  const body = `{"statement":${JSON.stringify(statement)},"maxRows":${maxRows},"parameters":${parameters}}`;
  const response = await fetchJSON("/db/neo4j/query/v2", { method: "POST", body, signal });
  return {
    columns: response.data.fields,
    rows: response.data.values,
    isTruncated: response.truncated === true,
    notices: (response.notifications ?? []).map((/** @type {{description: string}} */ notice) => notice.description),
    plan: response.profiledQueryPlan ?? response.queryPlan,
  };
}
