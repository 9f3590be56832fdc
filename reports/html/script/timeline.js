/* The timeline: its lanes' names, its legend, and what the pointer does on it. */
import { drawAxis } from "./axis.js";
import { byId, make, showTip } from "./dom.js";
import { seconds } from "./figures.js";
import { MARKS, Painter, markOf } from "./painter.js";
import { RangeControls } from "./range.js";
import { Scale } from "./scale.js";

const DRAG_PIXELS_MIN = 4;

export class Timeline {
  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.plot = byId("plot");
    this.range = new RangeControls(recording);
    /** @type {Painter | null} */
    this.painter = null;
    /**
     * Where a drag began.
     * @type {number | null}
     */
    this.anchor = null;
    this.nameLanes();
    this.explainMarks();
    this.listen();
    recording.watch(["view", "story", "dark"], () => this.draw());
    recording.watch(["range", "entry"], () => this.overlay(recording.choices.range));
  }

  scale() {
    return new Scale(this.recording.choices.view, Math.max(this.plot.clientWidth, 1));
  }

  nameLanes() {
    const { recording } = this;
    const buttons = recording.report.lanes.map((lane, index) => {
      const button = make("button", lane.thread ? "thread" : lane.watched ? "" : "outsider",
        make("span", "name", lane.name), make("span", "quiet", lane.id));
      button.title = `${lane.name}: choose this lane's samples and events`;
      button.addEventListener("click", () => {
        const lanes = new Set(recording.choices.lanes);
        if (!lanes.delete(index)) lanes.add(index);
        recording.choose({ lanes });
      });
      return button;
    });
    byId("lane-names").append(...buttons);
    recording.watch(["lanes"], () => buttons.forEach((button, index) => {
      button.setAttribute("aria-pressed", String(recording.choices.lanes.has(index)));
    }));
  }

  explainMarks() {
    const { events, sampled } = this.recording.report;
    const used = new Set(events.entries.filter(entry => !entry.snapshot).map(markOf));
    if (sampled) used.add(MARKS.cpu);
    for (const mark of Object.values(MARKS).filter(known => used.has(known))) {
      const glyph = make("i", "", mark.glyph);
      glyph.style.color = `var(--${mark.colour})`;
      byId("legend").append(make("span", "", glyph, mark.legend));
    }
  }

  listen() {
    const { plot } = this;
    plot.addEventListener("pointerdown", event => {
      if (event.button) return;
      this.anchor = this.point(event).x;
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener("pointermove", event => this.move(event));
    plot.addEventListener("pointerup", event => this.release(event));
    plot.addEventListener("pointercancel", () => {
      this.anchor = null;
      this.overlay(this.recording.choices.range);
    });
    plot.addEventListener("pointerleave", () => showTip(""));
    addEventListener("resize", () => this.draw());
  }

  /** @param {PointerEvent} event */
  point(event) {
    const { left, top } = this.plot.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    return { x, entry: this.painter && this.painter.entryAt(x, y) };
  }

  /**
   * The span dragged over so far, if any.
   * @param {number} x
   * @returns {Span | null}
   */
  dragged(x) {
    if (this.anchor === null || Math.abs(x - this.anchor) < DRAG_PIXELS_MIN) return null;
    const scale = this.scale();
    return { from: scale.time(Math.min(x, this.anchor)), to: scale.time(Math.max(x, this.anchor)) };
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { x, entry } = this.point(event);
    const span = this.dragged(x);
    let tip = entry ? `${seconds(entry.time, 6)}\n${this.recording.textOf(entry)}` : "";
    if (span) {
      tip = `${seconds(span.from)} to ${seconds(span.to)}`;
      this.overlay(span);
    }
    this.plot.style.cursor = entry && !span ? "pointer" : "";
    showTip(tip, event.clientX, event.clientY);
  }

  /** @param {PointerEvent} event */
  release(event) {
    if (this.anchor === null) return;
    const { x, entry } = this.point(event);
    const span = this.dragged(x);
    this.anchor = null;
    showTip("");
    if (span) this.range.select(span.from, span.to);
    else if (entry) this.recording.choose({ entry });
    else this.overlay(this.recording.choices.range);
  }

  draw() {
    const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    const scale = this.scale();
    drawAxis(this.recording, scale);
    this.painter = new Painter(canvas, this.recording, scale);
    this.overlay(this.recording.choices.range);
  }

  /** @param {Span | null} span */
  overlay(span) {
    const scale = this.scale();
    const { entry } = this.recording.choices;
    const [selection, cursor] = [byId("selection"), byId("cursor")];
    const [left, right] = (span ? [span.from, span.to] : [0, 0])
      .map(time => Math.min(Math.max(scale.x(time), 0), scale.width));
    selection.hidden = !span || (span.from === scale.view.from && span.to === scale.view.to);
    selection.style.left = `${left}px`;
    selection.style.width = `${right - left}px`;
    cursor.hidden = !entry || !scale.shows(entry.time);
    if (entry) cursor.style.left = `${scale.x(entry.time)}px`;
  }
}
