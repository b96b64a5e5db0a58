/** @import {GraphEdge, GraphModel, GraphNode} from "./graph_model.js" */
import { truncateText } from "./dom.js";
import { drawPreview } from "./graph_preview.js";

/** @typedef {{x: number, y: number}} Point */

export const NODE_RADIUS = 14;
/** Text is the slowest thing to draw, and unreadable when crowded. */
const MAX_CAPTIONS = 300;
/** The number of visible nodes and edges above which a moving graph is drawn as a preview. */
const MAX_ANIMATED_SHAPES = 800;

/**
 * Returns an edge as a cubic Bézier curve from rim to rim. Parallel edges fan out, and self-loops nest.
 * @param {GraphEdge} edge
 * @returns {[Point, Point, Point, Point]}
 */
function getCurve({ source, target, rank, bundle }) {
  let first = { x: source.x - 45 - 14 * rank, y: source.y - 62 - 26 * rank };
  let second = { x: 2 * source.x - first.x, y: first.y };
  if (source !== target) {
    const dx = target.x - source.x;
    const dy = target.y - source.y;
    const bend =
      ((rank - (bundle.size - 1) / 2) * Math.min(30, 160 / bundle.size) * (source.id < target.id ? 1 : -1)) / (Math.hypot(dx, dy) || 1);
    first = { x: source.x + dx / 3 - dy * bend, y: source.y + dy / 3 + dx * bend };
    second = { x: first.x + dx / 3, y: first.y + dy / 3 };
  }
  /** @type {(center: Point, toward: Point) => Point} */
  const getRimPoint = (center, toward) => {
    const scale = (NODE_RADIUS + 1) / (Math.hypot(toward.x - center.x, toward.y - center.y) || 1);
    return { x: center.x + (toward.x - center.x) * scale, y: center.y + (toward.y - center.y) * scale };
  };
  return [getRimPoint(source, first), first, second, getRimPoint(target, second)];
}

/**
 * @param {Point[]} curve
 * @param {number} t  From 0 to 1.
 */
function getCurvePoint([a, b, c, d], t) {
  const u = 1 - t;
  const [wa, wb, wc, wd] = [u ** 3, 3 * u * u * t, 3 * u * t * t, t ** 3];
  return { x: wa * a.x + wb * b.x + wc * c.x + wd * d.x, y: wa * a.y + wb * b.y + wc * c.y + wd * d.y };
}

/**
 * Returns the node at point, or else the edge nearest to it within tolerance.
 * @param {GraphModel} model
 * @param {Point} point
 * @param {number} tolerance
 */
export function findItemAt(model, point, tolerance) {
  /** @param {Point} other */
  const getDistance = (other) => Math.hypot(other.x - point.x, other.y - point.y);
  const node = [...model.nodes.values()].findLast((candidate) => getDistance(candidate) <= Math.max(NODE_RADIUS, tolerance));
  if (node) return node;
  let nearest;
  for (const edge of model.edges.values()) {
    const curve = getCurve(edge);
    for (let t = 0.025; t < 1; t += 0.05) {
      const distance = getDistance(getCurvePoint(curve, t));
      if (distance < tolerance) [nearest, tolerance] = [edge, distance];
    }
  }
  return nearest;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {GraphEdge[]} edges
 * @param {boolean} hasArrows
 */
function drawEdges(context, edges, hasArrows) {
  for (const edge of edges) {
    const [start, first, second, end] = getCurve(edge);
    context.beginPath();
    context.moveTo(start.x, start.y);
    if (edge.bundle.size === 1 && edge.source !== edge.target) context.lineTo(end.x, end.y);
    else context.bezierCurveTo(first.x, first.y, second.x, second.y, end.x, end.y);
    context.stroke();
    if (!hasArrows) continue;
    const angle = Math.atan2(end.y - edge.target.y, end.x - edge.target.x);
    context.beginPath();
    context.moveTo(end.x, end.y);
    for (const side of [-0.38, 0.38]) context.lineTo(end.x + 9 * Math.cos(angle + side), end.y + 9 * Math.sin(angle + side));
    context.fill();
  }
}

/**
 * Draws the part of model that is inside viewport. Arrowheads and captions are omitted when they would be too small or too many.
 * @param {CanvasRenderingContext2D} context  With the transform from the model's coordinates.
 * @param {GraphModel} model
 * @param {{left: number, top: number, right: number, bottom: number, scale: number}} viewport
 * @param {GraphNode | GraphEdge | undefined} selected
 * @param {boolean} isMoving  Whether another frame follows at once.
 */
export function drawGraph(context, model, { left, top, right, bottom, scale }, selected, isMoving) {
  const { color: textColor, caretColor: edgeColor, backgroundColor, fontFamily } = getComputedStyle(context.canvas);
  const margin = 100;
  /** @type {(a: Point, b: Point) => boolean} */
  const isVisible = (a, b) =>
    Math.max(a.x, b.x) > left - margin &&
    Math.min(a.x, b.x) < right + margin &&
    Math.max(a.y, b.y) > top - margin &&
    Math.min(a.y, b.y) < bottom + margin;
  const nodes = [...model.nodes.values()].filter((node) => isVisible(node, node));
  const edges = [...model.edges.values()].filter(({ source, target }) => isVisible(source, target));
  const selectedEdges = edges.filter((edge) => edge === selected || edge.source === selected || edge.target === selected);
  const selectedNodes = nodes.filter((node) => node === selected);
  const nodeRadius = Math.max(NODE_RADIUS, 2.5 / scale);
  const isPreview = isMoving && nodes.length + edges.length > MAX_ANIMATED_SHAPES;

  Object.assign(context, { strokeStyle: edgeColor, fillStyle: edgeColor, lineWidth: Math.max(1, 0.5 / scale), globalAlpha: 0.5 });
  if (isPreview) drawPreview(context, nodes, edges, { nodeRadius, edgeColor });
  else drawEdges(context, edges, scale > 0.3);
  Object.assign(context, { strokeStyle: textColor, fillStyle: textColor, lineWidth: Math.max(1.4, 1 / scale), globalAlpha: 0.85 });
  drawEdges(context, selectedEdges, true);
  Object.assign(context, { lineWidth: Math.max(2.5, 2 / scale), globalAlpha: 1 });
  for (const node of isPreview ? selectedNodes : nodes) {
    context.beginPath();
    context.arc(node.x, node.y, nodeRadius, 0, 2 * Math.PI);
    context.fillStyle = node.color;
    context.fill();
    if (node === selected) context.stroke();
  }

  const textScale = Math.max(1, 0.9 / scale);
  Object.assign(context, {
    strokeStyle: backgroundColor,
    lineWidth: 4 * textScale,
    lineJoin: "round",
    textAlign: "center",
    textBaseline: "middle",
  });
  /** @type {(text: string, x: number, y: number) => void} */
  const drawCaption = (text, x, y) => {
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  };
  Object.assign(context, { font: `${9 * textScale}px ${fontFamily}`, fillStyle: edgeColor });
  const captionedEdges = edges.length <= MAX_CAPTIONS / (scale > 0.8 ? 4 : 15) ? edges : selectedEdges;
  for (const edge of scale > 0.45 ? captionedEdges.slice(0, MAX_CAPTIONS / 4) : []) {
    const { x, y } = getCurvePoint(getCurve(edge), 0.5);
    drawCaption(truncateText(edge.caption, 32), x, y);
  }
  Object.assign(context, { font: `500 ${12 * textScale}px ${fontFamily}`, fillStyle: textColor });
  for (const node of !isPreview && scale > 0.45 && nodes.length <= MAX_CAPTIONS ? nodes : selectedNodes) {
    drawCaption(truncateText(node.caption, 26), node.x, node.y + NODE_RADIUS + 10 * textScale);
  }
}
