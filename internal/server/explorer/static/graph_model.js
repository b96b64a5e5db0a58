/** @import {Body} from "./layout.js" */

/**
 * @typedef {{id: string, title: string, caption: string, details: [string, string][], data?: any}} Item
 * @typedef {Item & {group: string}} NodeInput  Nodes of one group have one color.
 * @typedef {NodeInput & Body & {color: string}} GraphNode
 * @typedef {Item & {source: GraphNode, target: GraphNode, rank: number, bundle: {size: number}}} GraphEdge
 *   A bundle is all edges between two nodes, in either direction, and rank is an edge's index in it.
 */

const PALETTE = ["#6b8afd", "#f59e42", "#3fbf9b", "#ef6f8e", "#a984f0", "#4cb8e8", "#d4b83a", "#8fb85a", "#d98cc4", "#b08d72"];

/** @type {Map<string, string>} */
const groupColors = new Map();

/** @param {number} index */
export const getPaletteColor = (index) => PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 55% 62%)`;

/** @param {string} group */
export function getGroupColor(group) {
  const color = groupColors.get(group) ?? getPaletteColor(groupColors.size);
  groupColors.set(group, color);
  return color;
}

/** The nodes and edges of a drawing, each once. */
export class GraphModel {
  /** @type {Map<string, GraphNode>} */
  nodes = new Map();
  /** @type {Map<string, GraphEdge>} */
  edges = new Map();
  /** @type {Map<string, {size: number}>} */
  #bundles = new Map();

  /**
   * Adds a node on a spiral around origin, unless it is already there.
   * @param {NodeInput} input
   */
  addNode(input, origin = { x: 0, y: 0 }, spiralIndex = this.nodes.size) {
    if (this.nodes.has(input.id)) return;
    const goldenAngle = 2.39996;
    const radius = 30 * Math.sqrt(spiralIndex + 0.5);
    const position = {
      x: origin.x + radius * Math.cos(spiralIndex * goldenAngle),
      y: origin.y + radius * Math.sin(spiralIndex * goldenAngle),
    };
    this.nodes.set(input.id, { ...input, ...position, vx: 0, vy: 0, degree: 0, isPinned: false, color: getGroupColor(input.group) });
  }

  /**
   * Adds an edge unless it is already there. Returns false if one of its nodes is missing.
   * @param {Item} input
   * @param {string} sourceID
   * @param {string} targetID
   */
  addEdge(input, sourceID, targetID) {
    const source = this.nodes.get(sourceID);
    const target = this.nodes.get(targetID);
    if (!source || !target) return false;
    if (this.edges.has(input.id)) return true;
    const bundleKey = JSON.stringify([sourceID, targetID].sort());
    const bundle = this.#bundles.get(bundleKey) ?? { size: 0 };
    this.#bundles.set(bundleKey, bundle);
    this.edges.set(input.id, { ...input, source, target, bundle, rank: bundle.size++ });
    source.degree++;
    target.degree++;
    return true;
  }
}
