/** @import {Result, Schema} from "./api.js" */
import { ServerError, fetchSchema, hasSession, runQuery, signIn } from "./api.js";
import { createElement, createEmptyState, formatCount, getElement } from "./dom.js";
import { Editor } from "./editor.js";
import { GraphModel } from "./graph_model.js";
import { GraphView } from "./graph_view.js";
import { addElements, colorNodes, expandNode, listScalarColumns } from "./result_graph.js";
import { buildSchemaModel } from "./schema_graph.js";
import { addToHistory, renderHistory, renderSchemaLists } from "./sidebar.js";
import { renderPlan, renderRows } from "./tables.js";
import { formatResultCSV, formatResultJSON } from "./values.js";

const MAX_ROWS = 10_000;
const MAX_EXPORT_ROWS = 200_000;
const TABS = ["schema", "graph", "table", "plan"];
const THEME_KEY = "quiver-theme";

/** @param {string} id */
const getHTMLElement = (id) => getElement(id, HTMLElement);
/** @param {string} id */
const getButton = (id) => getElement(id, HTMLButtonElement);

const editor = new Editor();
const parametersInput = getElement("parameters", HTMLInputElement);
const colorSelect = getElement("color-by", HTMLSelectElement);
const schemaView = new GraphView(getHTMLElement("schema-view"), { springLength: 190, onSelect: (item) => (editor.text = item.data) });
const resultView = new GraphView(getHTMLElement("graph-view"), {
  springLength: 85,
  onExpand: (node) =>
    runTask(async () => {
      if (editor.schema) showNotices(await expandNode(resultView.model, node, editor.schema));
      applyColors();
      resultView.restartLayout(0.5);
    }),
});

/** @type {{query: string, parameters: string, result: Result} | undefined} */
let shown;
/** @type {AbortController | undefined} */
let runningTask;

/** @param {string} selected */
function selectTab(selected) {
  for (const tab of TABS) {
    Object.assign(getButton(`${tab}-tab`), { ariaSelected: String(tab === selected), tabIndex: tab === selected ? 0 : -1 });
    getHTMLElement(`${tab}-view`).hidden = tab !== selected;
  }
}

/** @param {string[]} notices */
function showNotices(notices) {
  const list = getHTMLElement("notices");
  list.replaceChildren(...notices.map((notice) => createElement("li", {}, notice)));
  list.hidden = notices.length === 0;
}

/** @param {string} message  Empty to hide the error. */
function showError(message) {
  Object.assign(getHTMLElement("error"), { textContent: message, hidden: message === "" });
}

/** @param {boolean} isSignedIn */
function showWorkspace(isSignedIn) {
  getHTMLElement("login").hidden = isSignedIn;
  getHTMLElement("workspace").hidden = !isSignedIn;
  (isSignedIn ? editor : getHTMLElement("password")).focus();
}

/**
 * Runs task with the loading state and the Cancel button, and shows its error. It cancels any earlier task.
 * @param {(signal: AbortSignal) => Promise<string | void>} task  It may return a new status line.
 */
async function runTask(task) {
  runningTask?.abort();
  const controller = (runningTask = new AbortController());
  const status = getHTMLElement("status");
  let statusText = status.dataset.idleText ?? "";
  /** @param {boolean} isBusy */
  const setBusy = (isBusy) => {
    getHTMLElement("results").ariaBusy = String(isBusy);
    getButton("cancel").hidden = !isBusy;
    status.textContent = isBusy ? "Running…" : (status.dataset.idleText = statusText);
  };
  setBusy(true);
  showError("");
  try {
    statusText = (await task(controller.signal)) ?? statusText;
  } catch (error) {
    statusText = controller.signal.aborted ? "Canceled" : "Failed";
    if (error instanceof ServerError && error.isUnauthorized) showWorkspace(false);
    else if (error instanceof Error && !controller.signal.aborted) showError(error.message);
  }
  if (runningTask === controller) setBusy(false);
}

/** Returns the parameters as they were typed, or throws if they are not a JSON object. */
function readParameters() {
  const text = parametersInput.value.trim() || "{}";
  try {
    if (text.startsWith("{") && JSON.parse(text)) return text;
  } catch (error) {
    throw new Error(`The parameters are not valid JSON: ${error instanceof Error ? error.message : error}`, { cause: error });
  }
  throw new Error('The parameters must be a JSON object, such as {"id": 7}.');
}

/** Colors the drawn nodes by the column that colorSelect names. */
function applyColors() {
  if (shown) colorNodes(resultView.model, shown.result, shown.result.columns.indexOf(colorSelect.value));
  resultView.restartLayout(0);
}

/** @param {string[]} columns  The selected column stays selected if it is among them. */
function showColorOptions(columns) {
  const selected = colorSelect.value;
  const options = columns.map((name) => new Option(`Color by ${name}`, name, false, name === selected));
  colorSelect.replaceChildren(new Option("Color by label", ""), ...options);
  colorSelect.hidden = columns.length === 0;
  applyColors();
}

/** @param {Result | undefined} result  Undefined before the first query, and after an error. */
function showResult(result) {
  const model = new GraphModel();
  const notices = result ? [...result.notices, ...addElements(model, result.rows)] : [];
  if (result?.isTruncated)
    notices.unshift(`The result has more rows than the ${formatCount(MAX_ROWS, "row")} shown. Exports include more.`);
  showNotices(notices);
  resultView.setModel(
    model,
    result ? "The result has no nodes. Return nodes or paths to draw them." : "Run a query that returns nodes or paths.",
  );
  showColorOptions(result && model.nodes.size > 0 ? listScalarColumns(result) : []);
  if (result) renderRows(getHTMLElement("table-view"), result);
  else getHTMLElement("table-view").replaceChildren(createEmptyState("Run a query to see its rows."));
  getHTMLElement("plan-view").replaceChildren(createEmptyState("Press Profile to see the query's plan, with rows and times."));
  for (const id of ["export-csv", "export-json"]) getButton(id).disabled = !result;
  if (result) selectTab(model.nodes.size > 0 ? "graph" : "table");
}

/** @param {boolean} isProfile */
const runEditorQuery = (isProfile) =>
  runTask(async (signal) => {
    const query = editor.text;
    if (query.trim() === "") return "Type a query, or choose a label";
    const parameters = readParameters();
    addToHistory(query, parametersInput.value);
    renderHistory(runStoredQuery);
    editor.markError(0, 0);
    const prefix = isProfile && !/^\s*(explain|profile)\b/i.test(query) ? "PROFILE " : "";
    const startTime = performance.now();
    const result = await runQuery(prefix + query, parameters, MAX_ROWS, signal).catch((error) => {
      if (error instanceof ServerError) {
        editor.markError(error.line, error.line === 1 ? error.column - prefix.length : error.column);
        showResult((shown = undefined));
      }
      throw error;
    });
    const elapsed = `${Math.max(1, Math.round(performance.now() - startTime))} ms`;
    if (result.plan) {
      renderPlan(getHTMLElement("plan-view"), result.plan);
      showNotices(result.notices);
      selectTab("plan");
      return `Plan in ${elapsed}`;
    }
    shown = { query, parameters, result };
    showResult(result);
    return `${formatCount(result.rows.length, "row")} in ${elapsed}`;
  });

/**
 * @param {string} query
 * @param {string} parameters
 */
function runStoredQuery(query, parameters) {
  editor.text = query;
  parametersInput.value = parameters;
  runEditorQuery(false);
}

/**
 * Downloads the shown result. A truncated one is fetched again, and an export is never silently incomplete.
 * @param {string} fileName
 * @param {(result: Result) => string} formatResult
 */
const exportResult = (fileName, formatResult) =>
  runTask(async (signal) => {
    if (!shown) return;
    const result = shown.result.isTruncated ? await runQuery(shown.query, shown.parameters, MAX_EXPORT_ROWS, signal) : shown.result;
    if (result.isTruncated)
      throw new Error(`The page exports at most ${formatCount(MAX_EXPORT_ROWS, "row")}. Use quiver query --output for more.`);
    const href = URL.createObjectURL(new Blob([formatResult(result)]));
    createElement("a", { href, download: fileName }).click();
    URL.revokeObjectURL(href);
  });

/** @param {Schema} schema */
function showSchema(schema) {
  editor.schema = schema;
  renderSchemaLists(schema, runStoredQuery);
  const { model, omissions } = buildSchemaModel(schema);
  schemaView.setModel(model, "The graph has no labels.");
  showNotices(omissions);
  getHTMLElement("totals").textContent = `${formatCount(schema.labels.length, "label")} · ${formatCount(
    schema.types.reduce((sum, { count }) => sum + count, 0),
    "relationship",
  )}`;
}

function openWorkspace() {
  showWorkspace(true);
  return runTask(async () => {
    showSchema(await fetchSchema());
    return "Select a label or a relationship for a starter query";
  });
}

/** @param {Parameters<typeof signIn>[0]} credentials */
const submitCredentials = (credentials) =>
  signIn(credentials).then(openWorkspace, (error) => {
    showWorkspace(false);
    getHTMLElement("login-error").textContent =
      "token" in credentials ? "The sign-in link has expired. Enter the password." : error.message;
  });

/** @param {string | null} theme  "light", "dark", or null for the system's. */
function applyTheme(theme) {
  if (theme) localStorage.setItem(THEME_KEY, (document.documentElement.dataset.theme = theme));
  for (const view of [schemaView, resultView]) view.requestFrame();
}

const systemDarkTheme = matchMedia("(prefers-color-scheme: dark)");
systemDarkTheme.onchange = () => applyTheme(null);
getButton("theme").onclick = () => {
  const theme = document.documentElement.dataset.theme;
  applyTheme((theme ? theme === "dark" : systemDarkTheme.matches) ? "light" : "dark");
};
colorSelect.onchange = applyColors;
getButton("run").onclick = () => runEditorQuery(false);
getButton("profile").onclick = () => runEditorQuery(true);
getButton("cancel").onclick = () => runningTask?.abort();
getButton("export-csv").onclick = () => exportResult("result.csv", formatResultCSV);
getButton("export-json").onclick = () => exportResult("result.json", formatResultJSON);
getHTMLElement("login").onsubmit = (event) => {
  event.preventDefault();
  submitCredentials({ password: getElement("password", HTMLInputElement).value });
};
TABS.forEach((tab, index) =>
  Object.assign(getButton(`${tab}-tab`), {
    onclick: () => selectTab(tab),
    onkeydown: (/** @type {KeyboardEvent} */ { key }) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      const next = TABS[(index + (key === "ArrowLeft" ? TABS.length - 1 : 1)) % TABS.length];
      selectTab(next);
      getButton(`${next}-tab`).focus();
    },
  }),
);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) runEditorQuery(false);
  else if (event.key === "Escape" && !event.defaultPrevented) runningTask?.abort();
});

applyTheme(localStorage.getItem(THEME_KEY));
showResult(undefined);
selectTab("schema");
renderHistory(runStoredQuery);
const loginToken = new URLSearchParams(location.hash.slice(1)).get("token");
history.replaceState(null, "", location.pathname);
if (loginToken) submitCredentials({ token: loginToken });
else if (hasSession()) openWorkspace();
else showWorkspace(false);
