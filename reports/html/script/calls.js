/* Sums the chosen samples over the call tree, and grows the flame graph's branches from that. */

/**
 * @param {number} fn
 * @param {number} total
 * @param {() => Branch[]} grow
 * @returns {Branch}
 */
function lazyBranch(fn, total, grow) {
  /** @type {Branch[] | undefined} */
  let grown;
  const children = () => grown || (grown = grow().sort((a, b) => b.total - a.total));
  return { fn, total, children };
}

export class Calls {
  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.stacks = recording.report.stacks;
    this.size = this.stacks.stepToParent.length;
    this.parents = Int32Array.from(this.stacks.stepToParent, (step, node) => node - step);
    /** Lists of children; 0 ends one. */
    this.firstChild = new Int32Array(this.size);
    this.nextSibling = new Int32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      this.nextSibling[node] = this.firstChild[this.parents[node]];
      this.firstChild[this.parents[node]] = node;
    }
    /** Whether a node's function is absent from its ancestors, so that recursion counts once. */
    this.outermost = new Uint8Array(this.size);
    this.markOutermost(0, new Uint32Array(this.stacks.names.length));
    this.lowerNames = this.stacks.names.map(name => name.toLowerCase());
    /** @type {Weights} */
    this.weights = { self: new Float64Array(this.size), total: new Float64Array(this.size) };
    /** By function. */
    this.matches = new Uint8Array(this.stacks.names.length);
    recording.watch(["range", "lanes"], () => this.weigh());
    recording.watch(["search"], () => this.search());
  }

  /**
   * @param {number} parent
   * @param {Uint32Array} open By function: its nodes above here.
   */
  markOutermost(parent, open) {
    for (let node = this.firstChild[parent]; node; node = this.nextSibling[node]) {
      const fn = this.stacks.functionOfNode[node];
      this.outermost[node] = open[fn]++ ? 0 : 1;
      this.markOutermost(node, open);
      open[fn]--;
    }
  }

  weigh() {
    const { recording, stacks, weights: { self, total } } = this;
    const { sliceTimes, sliceStarts, cellSeries, cellCounts } = recording;
    const bySeries = new Float64Array(stacks.nodeOfSeries.length);
    for (let slice = 0; slice < sliceTimes.length; slice++) {
      if (!recording.inRange(sliceTimes[slice])) continue;
      for (let cell = sliceStarts[slice]; cell < sliceStarts[slice + 1]; cell++) {
        bySeries[cellSeries[cell]] += cellCounts[cell];
      }
    }
    self.fill(0);
    bySeries.forEach((count, series) => {
      if (!recording.inLanes(stacks.laneOfSeries[series])) return;
      self[stacks.nodeOfSeries[series]] += count;
    });
    total.set(self);
    for (let node = this.size - 1; node > 0; node--) total[this.parents[node]] += total[node];
  }

  search() {
    const wanted = this.recording.choices.search.toLowerCase();
    this.lowerNames.forEach((name, fn) => {
      this.matches[fn] = wanted && name.includes(wanted) ? 1 : 0;
    });
  }

  /** The samples with a matching function anywhere on the stack. */
  matchedSamples() {
    const covered = new Uint8Array(this.size);
    let sum = 0;
    for (let node = 1; node < this.size; node++) {
      const above = covered[this.parents[node]];
      covered[node] = above | this.matches[this.stacks.functionOfNode[node]];
      if (covered[node] && !above) sum += this.weights.total[node];
    }
    return sum;
  }

  /** @returns {Weights} By function, not by node. */
  byFunction() {
    const self = new Float64Array(this.stacks.names.length);
    const total = new Float64Array(self.length);
    const { range, lanes } = this.recording.choices;
    if (this.stacks.exact.length && !range && !lanes.size) {
      for (const [fn, ...costs] of this.stacks.exact) [self[fn], total[fn]] = costs;
      return { self, total };
    }
    for (let node = 1; node < this.size; node++) {
      const fn = this.stacks.functionOfNode[node];
      self[fn] += this.weights.self[node];
      if (this.outermost[node]) total[fn] += this.weights.total[node];
    }
    return { self, total };
  }

  /** @returns {Branch} */
  topDown(parent = 0) {
    const { total } = this.weights;
    return lazyBranch(this.stacks.functionOfNode[parent], total[parent], () => {
      const children = [];
      for (let node = this.firstChild[parent]; node; node = this.nextSibling[node]) {
        if (total[node]) children.push(this.topDown(node));
      }
      return children;
    });
  }

  bottomUp() {
    const { self, total } = this.weights;
    /** @type {number[]} */
    const paths = [];
    self.forEach((count, node) => count && paths.push(node, count));
    return lazyBranch(-1, total[0], () => this.callers(paths));
  }

  /**
   * @param {number[]} paths Pairs of a node and its samples.
   * @returns {Branch[]}
   */
  callers(paths) {
    /** @type {Map<number, { total: number, above: number[] }>} */
    const groups = new Map();
    for (let at = 0; at < paths.length; at += 2) {
      const node = paths[at];
      const fn = this.stacks.functionOfNode[node];
      let group = groups.get(fn);
      if (!group) groups.set(fn, group = { total: 0, above: [] });
      group.total += paths[at + 1];
      if (this.parents[node]) group.above.push(this.parents[node], paths[at + 1]);
    }
    return Array.from(groups, ([fn, group]) =>
      lazyBranch(fn, group.total, () => this.callers(group.above)));
  }

  /** @param {number} fn */
  moduleOf(fn) {
    return this.stacks.modules[this.stacks.moduleOfFunction[fn]];
  }
}
