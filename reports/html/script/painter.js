/* Paints the timeline's lanes: lifetimes, CPU activity, arrows and marks. */
import { measureActivity } from "./activity.js";
import { LANE_HEIGHT, laneMiddle } from "./scale.js";

const BAND_HEIGHT = 20;
const DEATH_ROOM = 14;
const LABEL_GAP = 9;
const MARK_PITCH = 9;

/** @typedef {{ glyph: string, colour: string, legend: string }} Mark */

/** @type {Record<string, Mark>} */
export const MARKS = {
  cpu: { glyph: "▆", colour: "cpu", legend: "CPU" },
  signal: { glyph: "↓", colour: "signal", legend: "signal" },
  sigaction: { glyph: "◆", colour: "handler", legend: "handler change" },
  timer: { glyph: "●", colour: "source", legend: "timer or descriptor" },
  exec: { glyph: "►", colour: "exec", legend: "exec" },
  exit: { glyph: "■", colour: "quiet", legend: "exit" },
  death: { glyph: "✖", colour: "fatal", legend: "death" },
  loss: { glyph: "▲", colour: "warning", legend: "loss" },
};

/**
 * @param {Entry} entry
 * @returns {Mark | undefined}
 */
export function markOf(entry) {
  if (entry.type === "exit" && entry.signal) return MARKS.death;
  if (entry.type === "descriptor") return MARKS.timer;
  return entry.type === "damage" ? MARKS.loss : MARKS[entry.type];
}

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./recording.js").Recording} recording
   * @param {import("./scale.js").Scale} scale
   */
  constructor(canvas, recording, scale) {
    this.recording = recording;
    this.scale = scale;
    this.height = Math.max(recording.report.lanes.length, 1) * LANE_HEIGHT;
    this.style = getComputedStyle(canvas);
    /**
     * What was painted, for the pointer to find.
     * @type {Entry[]}
     */
    this.painted = [];
    /** @type {{ lane: number, left: number, right: number }[]} */
    this.covered = [];
    canvas.width = scale.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    canvas.style.height = `${this.height}px`;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.textBaseline = "middle";
    this.pen.lineJoin = "round";
    this.paintLanes();
    this.paintEvents();
  }

  /** @param {string} name */
  colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  paintLanes() {
    const { pen, scale } = this;
    const activity = measureActivity(this.recording, scale);
    const [start, end] = [scale.x(scale.view.from), scale.x(scale.view.to)];
    pen.fillStyle = this.colour("rule");
    for (const time of scale.ticks().times) {
      pen.fillRect(Math.round(scale.x(time)), 0, 1, this.height);
    }
    this.recording.report.lanes.forEach((lane, index) => {
      const bottom = laneMiddle(index) + BAND_HEIGHT / 2;
      const left = Math.max(scale.x(lane.born), start);
      const right = Math.min(scale.x(lane.ended), end);
      pen.fillStyle = this.colour("life");
      if (lane.watched && right > left) pen.fillRect(left, bottom, right - left, -BAND_HEIGHT);
      pen.fillStyle = this.colour("cpu");
      pen.beginPath();
      pen.moveTo(start, bottom);
      for (let x = Math.round(start); x <= end; x++) {
        const level = activity[index][x];
        pen.lineTo(x, bottom - (level > 1e-3 ? Math.max(level * BAND_HEIGHT, 1) : 0));
      }
      pen.lineTo(end, bottom);
      pen.fill();
    });
  }

  /** Marks too close to one like them wait until the reader zooms in, unless they are cited. */
  paintEvents() {
    const cited = this.recording.citations();
    /** @type {Map<string, number>} */
    const taken = new Map();
    const plain = this.recording.report.events.entries.filter(entry => {
      const mark = markOf(entry);
      if (!mark || entry.snapshot || cited.has(entry)) return false;
      if (!this.scale.shows(entry.time)) return false;
      const likeness = `${mark.colour} ${entry.lane} ${entry.from}`;
      const x = this.scale.x(entry.time);
      if (x < (taken.get(likeness) || 0)) return false;
      taken.set(likeness, x + MARK_PITCH);
      return true;
    });
    const arrows = plain.filter(entry => entry.type === "signal");
    const strong = [...cited.keys()].filter(entry => this.scale.shows(entry.time));

    for (const entry of arrows) {
      this.pen.globalAlpha = arrows.length > 40 || entry.signal === "SIGCHLD" ? 0.3 : 0.9;
      this.paintArrow(entry, this.colour("signal"), 1);
    }
    this.pen.globalAlpha = 1;
    const marks = [...plain, ...strong].filter(entry => entry.type !== "signal");
    const deaths = new Map(marks.filter(entry => markOf(entry) === MARKS.death)
      .map(entry => [entry.lane, entry]));
    for (const entry of marks) this.paintMark(entry, deaths.get(entry.lane));
    const tone = this.colour(this.recording.choices.story.tone === "death" ? "fatal" : "warning");
    const citedArrows = strong.filter(entry => entry.type === "signal");
    citedArrows.reverse().forEach((entry, index) => {
      this.paintArrow(entry, tone, 2);
      this.paintLabel(entry, tone, !index);
    });
    this.paintLabels(arrows);
    this.painted = [...strong, ...plain];
  }

  /**
   * A signal from its own lane, or from nobody known, is a short arrow from above.
   * @param {Entry} entry
   * @param {string} colour
   * @param {number} thickness
   */
  paintArrow({ time, lane, from = lane }, colour, thickness) {
    const { pen } = this;
    const x = Math.round(this.scale.x(time)) + thickness % 2 / 2;
    const way = from > lane ? -1 : 1;
    const tip = laneMiddle(lane) - way * (from === lane ? 1 : 5);
    const tail = from === lane ? tip - 12 : laneMiddle(from);
    const head = 2 + thickness;
    pen.fillStyle = colour;
    pen.fillRect(x - thickness / 2, tail, thickness, tip - way * head - tail);
    pen.beginPath();
    if (from !== lane) pen.arc(x, tail, 1 + thickness, 0, 2 * Math.PI);
    pen.moveTo(x, tip);
    pen.lineTo(x - head, tip - way * 2 * head);
    pen.lineTo(x + head, tip - way * 2 * head);
    pen.fill();
  }

  /**
   * Names a signal beside the start of its arrow, on whichever side has room.
   * @param {Entry} entry
   * @param {string} colour
   * @param {boolean} insist Even where there is none.
   */
  paintLabel({ time, signal = "", lane: receiver, from: lane = receiver }, colour, insist) {
    this.pen.font = "600 11px system-ui, sans-serif";
    this.pen.textAlign = "left";
    const x = this.scale.x(time);
    const { width } = this.pen.measureText(signal);
    const sides = [x - width - LABEL_GAP, x + LABEL_GAP]
      .filter(side => side > 0 && side + width < this.scale.width);
    const free = sides.filter(side => !this.covered.some(other =>
      other.lane === lane && other.left < side + width && other.right > side));
    const [left] = insist ? [...free, ...sides] : free;
    if (left === undefined) return false;
    this.covered.push({ lane, left: left - LABEL_GAP, right: left + width + LABEL_GAP });
    this.paintText(signal, left, lane, colour);
    return true;
  }

  /**
   * Names the first of each kind in each lane. Every exit has its SIGCHLD, which needs no name.
   * @param {Entry[]} arrows
   */
  paintLabels(arrows) {
    const named = new Set();
    for (const entry of arrows) {
      const kind = `${entry.from} ${entry.signal}`;
      if (entry.signal === "SIGCHLD" || named.has(kind)) continue;
      if (this.paintLabel(entry, this.colour("signal"), false)) named.add(kind);
    }
  }

  /**
   * @param {Entry} entry
   * @param {Entry | undefined} death In its lane. What just precedes it steps aside.
   */
  paintMark(entry, death) {
    const mark = markOf(entry);
    if (!mark) return;
    if (entry.lane < 0) {
      // It concerns every lane.
      this.pen.fillStyle = this.colour(mark.colour);
      for (let y = 0; y < this.height; y += 5) this.pen.fillRect(this.scale.x(entry.time), y, 1, 2);
    }
    this.pen.font = `${mark === MARKS.death ? 17 : 12}px sans-serif`;
    this.pen.textAlign = "center";
    const limit = death && death !== entry ? this.scale.x(death.time) - DEATH_ROOM : Infinity;
    const [x, lane] = [Math.min(this.scale.x(entry.time), limit), Math.max(entry.lane, 0)];
    this.covered.push({ lane, left: x - MARK_PITCH / 2, right: x + MARK_PITCH / 2 });
    this.paintText(mark.glyph, x, lane, this.colour(mark.colour));
  }

  /**
   * With a halo.
   * @param {string} text
   * @param {number} x
   * @param {number} lane
   * @param {string} colour
   */
  paintText(text, x, lane, colour) {
    const { pen } = this;
    pen.lineWidth = 3;
    pen.strokeStyle = this.colour("panel");
    pen.strokeText(text, x, laneMiddle(lane));
    pen.fillStyle = colour;
    pen.fillText(text, x, laneMiddle(lane));
  }

  /**
   * The painted event at a point, if any.
   * @param {number} x
   * @param {number} y
   */
  entryAt(x, y) {
    const lane = Math.floor(y / LANE_HEIGHT);
    /** @param {Entry} entry */
    const distance = entry => Math.abs(this.scale.x(entry.time) - x);
    return this.painted
      .filter(entry => Math.max(entry.lane, 0) === lane || entry.from === lane)
      .filter(entry => distance(entry) < 7)
      .sort((a, b) => distance(a) - distance(b))[0];
  }
}
