/* How busy each lane is in each pixel column of the timeline. */

/**
 * Shares of one CPU, lane after lane; or where samples don't measure time, of the busiest column.
 * @param {import("./recording.js").Recording} recording @param {import("./scale.js").Scale} scale
 */
export function measureActivity(recording, scale) {
  const { sliceTimes, sliceStarts, cellSeries, cellCounts, sliceWidth, report } = recording;
  const { laneOfSeries } = report.stacks;
  const stride = scale.width + 1;
  const levels = new Float32Array(report.lanes.length * stride);
  // Spread over a few pixels at least, so that a steady load doesn't flicker with the rounding.
  const span = Math.max(sliceWidth, report.sampleTime, 3 * scale.perPixel);
  const pixels = span / scale.perPixel;
  const weight = (report.sampleTime || 1) / span;
  const counts = new Float64Array(report.lanes.length);

  /**
   * Starts or ends a level at a fraction of a pixel.
   * @param {number} lane
   * @param {number} x
   * @param {number} change
   */
  const step = (lane, x, change) => {
    const bounded = Math.min(Math.max(x, 0), scale.width - 1);
    const column = Math.floor(bounded);
    levels[lane * stride + column] += change * (1 - (bounded - column));
    levels[lane * stride + column + 1] += change * (bounded - column);
  };

  sliceTimes.forEach((time, slice) => {
    const right = scale.x(time + sliceWidth / 2);
    if (right < 0 || right - pixels > scale.width) return;
    /** @type {number[]} */
    const busy = [];
    for (let cell = sliceStarts[slice]; cell < sliceStarts[slice + 1]; cell++) {
      const lane = laneOfSeries[cellSeries[cell]];
      if (!counts[lane]) busy.push(lane);
      counts[lane] += cellCounts[cell];
    }
    for (const lane of busy) {
      step(lane, right - pixels, counts[lane] * weight);
      step(lane, right, -counts[lane] * weight);
      counts[lane] = 0;
    }
  });

  let peak = 0;
  for (let at = 0; at < levels.length; at++) {
    if (at % stride) levels[at] += levels[at - 1];
    peak = Math.max(peak, levels[at]);
  }
  const full = report.sampleTime ? 1 : peak || 1;
  return report.lanes.map((_, lane) => levels.subarray(lane * stride, (lane + 1) * stride - 1)
    .map(level => Math.min(level / full, 1)));
}
