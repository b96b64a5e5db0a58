/**
 * @typedef {{x: number, y: number, vx: number, vy: number, degree: number, isPinned: boolean}} Body
 */

/** A cell counts as one body when its size is below this fraction of its distance (Barnes-Hut). */
const THETA = 0.9;
const VELOCITY_RETENTION = 0.6;
const GRAVITY = 0.035;

/**
 * The quadtree, in preorder, so that a traversal is one loop. A cell is five numbers: its center of mass, its mass,
 * the squared distance beyond which it counts as one body, and the index that follows its descendants.
 * @type {number[]}
 */
const cells = [];
const CELL_LENGTH = 5;

/**
 * Moves the bodies in a range whose coordinate is below limit to its start, and returns the index of the first other one.
 * @param {Body[]} bodies
 * @param {number} start
 * @param {number} end
 * @param {boolean} isHorizontal
 * @param {number} limit
 */
function partitionBodies(bodies, start, end, isHorizontal, limit) {
  for (let index = start; index < end; index++) {
    const body = bodies[index];
    if ((isHorizontal ? body.x : body.y) >= limit) continue;
    bodies[index] = bodies[start];
    bodies[start++] = body;
  }
  return start;
}

/**
 * Writes the subtree of a range of bodies, all inside the square at left and top, to cells from index on. Returns the next index.
 * @param {number} index
 * @param {Body[]} bodies  The range is reordered.
 * @param {number} start
 * @param {number} end
 * @param {number} left
 * @param {number} top
 * @param {number} size
 */
function buildQuadtree(index, bodies, start, end, left, top, size) {
  const mass = end - start;
  if (mass === 0) return index;
  const isLeaf = mass === 1 || size < 1;
  cells[index] = cells[index + 1] = 0;
  for (let member = start; member < end; member++) {
    cells[index] += bodies[member].x / mass;
    cells[index + 1] += bodies[member].y / mass;
  }
  cells[index + 2] = mass;
  cells[index + 3] = isLeaf ? 0 : (size / THETA) ** 2;
  let next = (cells[index + 4] = index + CELL_LENGTH);
  if (isLeaf) return next;
  const half = size / 2;
  const middle = partitionBodies(bodies, start, end, false, top + half);
  const upperMiddle = partitionBodies(bodies, start, middle, true, left + half);
  const lowerMiddle = partitionBodies(bodies, middle, end, true, left + half);
  next = buildQuadtree(next, bodies, start, upperMiddle, left, top, half);
  next = buildQuadtree(next, bodies, upperMiddle, middle, left + half, top, half);
  next = buildQuadtree(next, bodies, middle, lowerMiddle, left, top + half, half);
  next = buildQuadtree(next, bodies, lowerMiddle, end, left + half, top + half, half);
  cells[index + 4] = next;
  return next;
}

/**
 * @param {Body} body
 * @param {number} treeLength
 * @param {number} strength
 */
function applyRepulsion(body, treeLength, strength) {
  let { x, y, vx, vy } = body;
  for (let index = 0; index < treeLength; ) {
    const dx = x - cells[index];
    const dy = y - cells[index + 1];
    const squaredDistance = dx * dx + dy * dy;
    if (squaredDistance < cells[index + 3]) {
      index += CELL_LENGTH;
      continue;
    }
    const force = (strength * cells[index + 2]) / Math.max(squaredDistance, 100);
    vx += dx * force;
    vy += dy * force;
    index = cells[index + 4] | 0;
  }
  body.vx = vx;
  body.vy = vy;
}

/**
 * Advances a force-directed layout by one step, in O(n log n) time.
 * @param {Body[]} bodies
 * @param {{source: Body, target: Body}[]} springs
 * @param {number} springLength
 * @param {number} temperature  From 1 down to 0. It scales every force.
 */
export function stepLayout(bodies, springs, springLength, temperature) {
  if (bodies.length === 0) return;
  const extent = bodies.reduce((max, { x, y }) => Math.max(max, Math.abs(x), Math.abs(y)), 1);
  const treeOrder = [...bodies];
  const treeLength = buildQuadtree(0, treeOrder, 0, bodies.length, -extent, -extent, 2 * extent);
  for (const body of treeOrder) applyRepulsion(body, treeLength, (temperature * springLength ** 2) / 13);
  for (const { source, target } of springs) {
    const dx = target.x + target.vx - source.x - source.vx;
    const dy = target.y + target.vy - source.y - source.vy;
    const distance = Math.sqrt(dx * dx + dy * dy) || 1;
    // Dividing by the degree keeps hubs from oscillating, and the end with fewer edges moves more.
    const force = (temperature * (distance - springLength)) / distance / Math.min(source.degree, target.degree);
    const targetShare = source.degree / (source.degree + target.degree);
    target.vx -= dx * force * targetShare;
    target.vy -= dy * force * targetShare;
    source.vx += dx * force * (1 - targetShare);
    source.vy += dy * force * (1 - targetShare);
  }
  for (const body of bodies) {
    // Weaker horizontal gravity suits a wide window.
    body.vx = body.isPinned ? 0 : (body.vx - body.x * GRAVITY * 0.45 * temperature) * VELOCITY_RETENTION;
    body.vy = body.isPinned ? 0 : (body.vy - body.y * GRAVITY * 1.6 * temperature) * VELOCITY_RETENTION;
    body.x += body.vx;
    body.y += body.vy;
  }
}
