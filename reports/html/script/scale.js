/* The timeline's geometry: times to pixels and back, and round times for its axis. */

export const LANE_HEIGHT = 28;

/** Room at each end, so that marks at the very start and end are whole. */
const SCALE_MARGIN = 24;
const TICK_PIXELS = 90;

export class Scale {
  /**
   * @param {Span} view
   * @param {number} width
   */
  constructor(view, width) {
    this.view = view;
    this.width = width;
    this.perPixel = (view.to - view.from) / Math.max(width - 2 * SCALE_MARGIN, 1);
  }

  /** @param {number} time */
  x(time) {
    return SCALE_MARGIN + (time - this.view.from) / this.perPixel;
  }

  /** @param {number} x */
  time(x) {
    const time = this.view.from + (x - SCALE_MARGIN) * this.perPixel;
    return Math.min(Math.max(time, this.view.from), this.view.to);
  }

  /** @param {number} time */
  shows(time) {
    return time >= this.view.from && time <= this.view.to;
  }

  ticks() {
    const least = Math.max(TICK_PIXELS * this.perPixel, 1);
    const power = Math.floor(Math.log10(least));
    const step = 10 ** power * ([1, 2, 5].find(factor => factor * 10 ** power >= least) || 10);
    const first = Math.ceil(this.view.from / step);
    const length = Math.max(Math.floor(this.view.to / step) - first + 1, 0);
    return {
      times: Array.from({ length }, (_, index) => (first + index) * step),
      decimals: Math.max(6 - Math.floor(Math.log10(step)), 0),
    };
  }
}

/** @param {number} lane */
export function laneMiddle(lane) {
  return (lane + 0.5) * LANE_HEIGHT;
}
