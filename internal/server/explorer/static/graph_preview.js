/** @import {GraphEdge, GraphNode} from "./graph_model.js" */

// A canvas spends microseconds on each antialiased shape, which is too slow to animate thousands of them.
// This rasterizer writes plain lines and discs into one image instead.

/** @type {Map<string, number>} */
const pixelValues = new Map();

/** @type {ImageData | undefined} */
let image;

/**
 * Returns a CSS color's four bytes as one integer.
 * @param {string} color
 */
function getPixelValue(color) {
  let pixelValue = pixelValues.get(color);
  if (pixelValue === undefined) {
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
    context.fillStyle = color;
    context.fillRect(0, 0, 1, 1);
    [pixelValue] = new Int32Array(context.getImageData(0, 0, 1, 1).data.buffer);
    pixelValues.set(color, pixelValue);
  }
  return pixelValue;
}

/**
 * Raises the opacity along the line from (x, y) to (x + dx, y + dy), clipped to the image (Liang-Barsky).
 * @param {ImageData} target
 * @param {number} x
 * @param {number} y
 * @param {number} dx
 * @param {number} dy
 */
function drawLine({ data, width, height }, x, y, dx, dy) {
  const [left, right, top, bottom] = [-x / dx, (width - 1 - x) / dx, -y / dy, (height - 1 - y) / dy];
  const start = Math.max(0, Math.min(left, right), Math.min(top, bottom));
  const end = Math.min(1, Math.max(left, right), Math.max(top, bottom));
  const step = 1 / Math.max(Math.abs(dx), Math.abs(dy));
  for (let t = start; t < end; t += step) {
    const index = 4 * (((y + t * dy) | 0) * width + ((x + t * dx) | 0)) + 3;
    data[index] += (255 - data[index]) >> 2;
  }
}

/**
 * Replaces the canvas's content with a fast approximation of nodes and edges, which has no curves, arrowheads or antialiasing.
 * @param {CanvasRenderingContext2D} context  With the transform from the model's coordinates.
 * @param {GraphNode[]} nodes
 * @param {GraphEdge[]} edges
 * @param {{nodeRadius: number, edgeColor: string}} style
 */
export function drawPreview(context, nodes, edges, { nodeRadius, edgeColor }) {
  const { width, height } = context.canvas;
  const { a: scale, e: offsetX, f: offsetY } = context.getTransform();
  if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
  const pixels = new Int32Array(image.data.buffer).fill(getPixelValue(edgeColor) & ~getPixelValue("black"));
  for (const { source, target } of edges) {
    drawLine(image, source.x * scale + offsetX, source.y * scale + offsetY, (target.x - source.x) * scale, (target.y - source.y) * scale);
  }
  const radius = nodeRadius * scale;
  for (const node of nodes) {
    const x = Math.round(node.x * scale + offsetX);
    const y = Math.round(node.y * scale + offsetY);
    const pixelValue = getPixelValue(node.color);
    for (let row = Math.max(0, Math.ceil(y - radius)); row < Math.min(height, y + radius); row++) {
      const halfChord = Math.sqrt(radius * radius - (row - y) * (row - y)) | 0;
      const lastColumn = Math.min(width - 1, x + halfChord);
      for (let column = Math.max(0, x - halfChord); column <= lastColumn; column++) pixels[row * width + column] = pixelValue;
    }
  }
  context.putImageData(image, 0, 0);
}
