/* Places the flame graph's boxes: the widest ones, as many as stay quick to draw. */

const BOXES_MAX = 1500;
const PIXELS_MIN = 2;

/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} left As a share of the width, like `width`.
 * @property {number} width
 */

/**
 * The boxes row by row, or null if there are too many.
 * @param {Branch[]} path From the root to the branch that fills the width.
 * @param {number} least The smallest share that gets a box.
 * @param {number} limit
 */
function placeBoxes(path, least, limit) {
  /** @type {Box[]} */
  const boxes = [];
  const whole = path[path.length - 1].total;
  path.forEach((branch, depth) => {
    boxes.push({ branch, parent: boxes[depth - 1] || null, depth, left: 0, width: 1 });
  });
  for (let at = path.length - 1; at < boxes.length; at++) {
    const parent = boxes[at];
    let { left } = parent;
    for (const branch of parent.branch.children()) {
      const width = branch.total / whole;
      if (width < least) break;
      boxes.push({ branch, parent, depth: parent.depth + 1, left, width });
      left += width;
    }
    if (boxes.length - path.length > limit) return null;
  }
  return boxes;
}

/**
 * @param {Branch[]} path
 * @param {number} pixels
 * @returns {Box[]}
 */
export function layOutFlame(path, pixels) {
  for (let least = PIXELS_MIN / Math.max(pixels, 100); ; least *= 1.5) {
    const last = least > 0.5;
    const boxes = placeBoxes(path, least, last ? Infinity : BOXES_MAX);
    if (boxes) return boxes;
  }
}

/**
 * Where an arrow key leads.
 * @param {Box[]} boxes
 * @param {number} at
 * @param {string} key
 */
export function neighbourBox(boxes, at, key) {
  const box = boxes[at];
  if (key === "ArrowUp") return box.parent ? boxes.indexOf(box.parent) : -1;
  if (key === "ArrowDown") return boxes.findIndex(other => other.parent === box);
  const next = at + (key === "ArrowLeft" ? -1 : 1);
  return boxes[next] && boxes[next].depth === box.depth ? next : -1;
}
