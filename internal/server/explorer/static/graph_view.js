/** @import {GraphEdge, GraphNode} from "./graph_model.js" */
import { createElement, createEmptyState, createSwatch, formatNumber, truncateText } from "./dom.js";
import { drawGraph, findItemAt } from "./graph_drawing.js";
import { GraphModel } from "./graph_model.js";
import { stepLayout } from "./layout.js";

const MIN_TEMPERATURE = 0.01;
const COOLING = 0.975;
/** The layout's share of a frame, in milliseconds. */
const LAYOUT_BUDGET = 6;
/** How long after the camera's last move the view still counts as moving, in milliseconds. */
const MOTION_TIMEOUT = 150;
const MAX_LEGEND_ENTRIES = 12;
const KEYBOARD_HELP = "Graph. N and P select the next or previous node, Enter acts on it, the arrow keys pan, + and - zoom, and 0 fits.";

/**
 * @typedef {object} GraphViewOptions
 * @property {number} springLength
 * @property {(item: GraphNode | GraphEdge) => void} [onSelect]
 * @property {(node: GraphNode) => void} [onExpand]  If set, a node's panel has a button that calls it.
 */

/** An interactive drawing of a GraphModel on a canvas, with a legend and a property panel. */
export class GraphView {
  model = new GraphModel();
  #canvas = createElement("canvas", { tabIndex: 0, role: "application", ariaLabel: KEYBOARD_HELP });
  #panel = createElement("aside", { className: "panel", hidden: true, ariaLive: "polite" });
  #legend = createElement("div", { className: "legend" });
  #emptyState = createEmptyState("");
  #camera = { x: 0, y: 0, scale: 1 };
  /** Whether the camera follows the layout, as it does until the user moves it. */
  #isFitting = true;
  #temperature = 0;
  #motionEndTime = 0;
  #isFrameRequested = false;
  /** @type {GraphNode | GraphEdge | undefined} */
  #selected;
  #options;

  /**
   * @param {HTMLElement} container
   * @param {GraphViewOptions} options
   */
  constructor(container, options) {
    this.#options = options;
    /** @type {(text: string, ariaLabel: string, onclick: () => void) => HTMLElement} */
    const createButton = (text, ariaLabel, onclick) => createElement("button", { type: "button", ariaLabel, onclick }, text);
    const zoomButtons = createElement(
      "div",
      { className: "zoom" },
      createButton("+", "Zoom in", () => this.#zoom(1.3)),
      createButton("−", "Zoom out", () => this.#zoom(1 / 1.3)),
      createButton("Fit", "Fit the graph", () => this.#fit()),
    );
    container.append(this.#canvas, this.#emptyState, this.#legend, zoomButtons, this.#panel);
    new ResizeObserver(() => this.requestFrame()).observe(container);
    this.#canvas.addEventListener("pointerdown", (event) => this.#startDrag(event));
    this.#canvas.addEventListener("dblclick", () => this.#activateSelected());
    this.#canvas.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        this.#zoom(Math.exp(-event.deltaY / 400), this.#toModelPoint(event));
      },
      { passive: false },
    );
  }

  /**
   * @param {GraphModel} model
   * @param {string} emptyMessage  Shown if model has no nodes.
   */
  setModel(model, emptyMessage) {
    this.model = model;
    this.#emptyState.textContent = model.nodes.size === 0 ? emptyMessage : "";
    this.#isFitting = true;
    this.#select(undefined);
    this.restartLayout(1);
  }

  /** @param {number} temperature */
  restartLayout(temperature) {
    this.#temperature = Math.max(this.#temperature, temperature);
    const groups = [...Map.groupBy(this.model.nodes.values(), (node) => node.group)].sort(([, a], [, b]) => b.length - a.length);
    const entries = this.#options.onExpand ? groups.slice(0, MAX_LEGEND_ENTRIES) : [];
    this.#legend.replaceChildren(
      ...entries.map(([group, nodes]) =>
        createElement(
          "span",
          {},
          createSwatch(nodes[0].color),
          `${truncateText(group, 40) || "No label"} `,
          createElement("span", { className: "muted" }, `(${formatNumber(nodes.length)})`),
        ),
      ),
    );
    this.requestFrame();
  }

  requestFrame() {
    if (this.#isFrameRequested) return;
    this.#isFrameRequested = true;
    requestAnimationFrame(() => {
      this.#isFrameRequested = false;
      this.#renderFrame();
    });
  }

  #renderFrame() {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const context = this.#canvas.getContext("2d");
    if (width === 0 || !context) return;
    const nodes = [...this.model.nodes.values()];
    const springs = [...this.model.edges.values()].filter(({ source, target }) => source !== target);
    for (const deadline = performance.now() + LAYOUT_BUDGET; this.#temperature > MIN_TEMPERATURE && performance.now() < deadline;) {
      stepLayout(nodes, springs, this.#options.springLength, (this.#temperature *= COOLING));
    }
    const isMoving = this.#temperature > MIN_TEMPERATURE || performance.now() < this.#motionEndTime;
    if (isMoving) this.requestFrame();
    this.#canvas.ariaBusy = String(isMoving);
    if (this.#isFitting && nodes.length > 0) {
      const [xs, ys] = [nodes.map(({ x }) => x), nodes.map(({ y }) => y)];
      const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
      // Room for the panel is always reserved: moving the graph when it opens would break a double click.
      const panelWidth = width > 800 ? 200 : 0;
      const scale = Math.min(1.5, (width - panelWidth - 40) / (right - left + 120), (height - 40) / (bottom - top + 120));
      this.#camera = { x: (left + right + panelWidth / scale) / 2, y: (top + bottom) / 2, scale };
    }
    const { x, y, scale } = this.#camera;
    const [left, top, pixelScale] = [x - width / 2 / scale, y - height / 2 / scale, scale * devicePixelRatio];
    // Assigning the size also clears the canvas.
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    context.setTransform(pixelScale, 0, 0, pixelScale, -left * pixelScale, -top * pixelScale);
    const viewport = { left, top, right: left + width / scale, bottom: top + height / scale, scale };
    drawGraph(context, this.model, viewport, this.#selected, isMoving);
  }

  /** @param {MouseEvent} event */
  #toModelPoint({ clientX, clientY }) {
    const box = this.#canvas.getBoundingClientRect();
    const { x, y, scale } = this.#camera;
    return { x: x + (clientX - box.left - box.width / 2) / scale, y: y + (clientY - box.top - box.height / 2) / scale };
  }

  /** @param {{x: number, y: number, scale?: number}} camera */
  #moveCamera(camera) {
    Object.assign(this.#camera, camera);
    this.#isFitting = false;
    this.#motionEndTime = performance.now() + MOTION_TIMEOUT;
    this.requestFrame();
  }

  /**
   * @param {number} factor
   * @param {{x: number, y: number}} center  The point that stays where it is.
   */
  #zoom(factor, center = this.#camera) {
    const { x, y, scale } = this.#camera;
    const ratio = scale / Math.min(Math.max(scale * factor, 0.02), 6);
    this.#moveCamera({ x: center.x + (x - center.x) * ratio, y: center.y + (y - center.y) * ratio, scale: scale / ratio });
  }

  #fit() {
    this.#isFitting = true;
    this.requestFrame();
  }

  /**
   * Drags the node under the pointer, or else pans. A press that does not move selects.
   * @param {PointerEvent} press
   */
  #startDrag(press) {
    const start = this.#toModelPoint(press);
    const item = findItemAt(this.model, start, 8 / this.#camera.scale);
    const listeners = new AbortController();
    let hasMoved = false;
    this.#canvas.setPointerCapture(press.pointerId);
    this.#canvas.addEventListener(
      "pointermove",
      (event) => {
        hasMoved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 4;
        if (!hasMoved) return;
        const point = this.#toModelPoint(event);
        if (item && "group" in item) {
          Object.assign(item, point, { isPinned: true });
          this.#temperature = Math.max(this.#temperature, 0.05);
          this.#moveCamera(this.#camera);
        } else {
          this.#moveCamera({ x: this.#camera.x + start.x - point.x, y: this.#camera.y + start.y - point.y });
        }
      },
      { signal: listeners.signal },
    );
    this.#canvas.addEventListener(
      "lostpointercapture",
      () => {
        listeners.abort();
        if (!hasMoved) this.#select(item);
      },
      { signal: listeners.signal },
    );
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    const { x, y, scale } = this.#camera;
    const step = 60 / scale;
    /** @param {number} offset */
    const selectAdjacent = (offset) => {
      const nodes = [...this.model.nodes.values()];
      const node = nodes.at((nodes.findIndex((other) => other === this.#selected) + offset) % nodes.length);
      this.#select(node);
      if (node && !this.#isFitting) this.#moveCamera({ x: node.x, y: node.y });
    };
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowLeft: () => this.#moveCamera({ x: x - step, y }),
      ArrowRight: () => this.#moveCamera({ x: x + step, y }),
      ArrowUp: () => this.#moveCamera({ x, y: y - step }),
      ArrowDown: () => this.#moveCamera({ x, y: y + step }),
      "+": () => this.#zoom(1.3),
      "=": () => this.#zoom(1.3),
      "-": () => this.#zoom(1 / 1.3),
      0: () => this.#fit(),
      n: () => selectAdjacent(1),
      p: () => selectAdjacent(-1),
      Enter: () => this.#activateSelected(),
      Escape: () => this.#select(undefined),
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  #activateSelected() {
    if (this.#selected && "group" in this.#selected) this.#options.onExpand?.(this.#selected);
  }

  /** @param {GraphNode | GraphEdge | undefined} item */
  #select(item) {
    this.#selected = item;
    this.#panel.hidden = !item;
    this.requestFrame();
    if (!item) return;
    const details = item.details.flatMap(([name, text]) => [
      createElement("dt", {}, name),
      createElement("dd", {}, truncateText(text, 400)),
    ]);
    this.#panel.replaceChildren(createElement("h3", {}, item.title), createElement("dl", {}, ...details));
    if ("group" in item && this.#options.onExpand) {
      this.#panel.append(createElement("button", { type: "button", onclick: () => this.#activateSelected() }, "Expand neighbors"));
    }
    this.#options.onSelect?.(item);
  }
}
