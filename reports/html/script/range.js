/* The selected range: its fields, its buttons and its keys. */
import { byId, control } from "./dom.js";

const LAST_SPAN = 100000;
const KEY_STEPS = 20;
const VIEW_SPAN_MIN = 10;

export class RangeControls {
  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    this.recording = recording;
    this.fields = [control("range-from"), control("range-to")];
    for (const field of this.fields) field.addEventListener("change", () => this.read());
    byId("range-last").addEventListener("click", () => this.selectLast());
    byId("range-zoom").addEventListener("click", () => this.zoom());
    byId("range-reset").addEventListener("click", () => this.reset());
    byId("plot").addEventListener("keydown", event => this.press(event));
    recording.watch(["range", "view", "lanes"], () => this.show());
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  select(a, b) {
    const { from, to } = this.recording.whole();
    /** @param {number} time */
    const bound = time => Math.min(Math.max(time, from), to);
    this.recording.choose({ range: { from: bound(Math.min(a, b)), to: bound(Math.max(a, b)) } });
  }

  read() {
    const whole = this.recording.whole();
    const [from, to] = this.fields.map(field => field.valueAsNumber * 1e6);
    const since = isNaN(from) ? whole.from : from;
    this.select(since, to >= since ? to : whole.to);
  }

  /** Before the death that the verdict tells, or else before the end. */
  selectLast() {
    const { died } = this.recording.choices.story;
    const end = died ? died + 1 : this.recording.report.end;
    this.select(end - LAST_SPAN, end);
  }

  zoom() {
    const { range } = this.recording.choices;
    if (!range) return;
    const to = Math.max(range.to, range.from + VIEW_SPAN_MIN);
    this.recording.choose({ view: { from: range.from, to } });
  }

  reset() {
    this.recording.choose({ range: null, view: this.recording.whole(), lanes: new Set() });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "Enter") this.zoom();
    if (event.key === "Escape") this.reset();
    if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
    event.preventDefault();
    const { range, view } = this.recording.choices;
    const step = (view.to - view.from) / KEY_STEPS * (event.key === "ArrowLeft" ? -1 : 1);
    const edge = step < 0 ? view.to : view.from;
    if (!range) {
      this.select(edge, edge + step);
    } else if (event.shiftKey) {
      this.select(range.from, range.to + step);
    } else {
      const whole = this.recording.whole();
      const shift = Math.min(Math.max(step, whole.from - range.from), whole.to - range.to);
      this.select(range.from + shift, range.to + shift);
    }
  }

  show() {
    const { range, view, lanes } = this.recording.choices;
    const { from, to } = range || this.recording.whole();
    const decimals = to - from < 1e4 ? 6 : 3;
    this.fields[0].value = (from / 1e6).toFixed(decimals);
    this.fields[1].value = (to / 1e6).toFixed(decimals);
    control("range-zoom").disabled = !range || (range.from === view.from && range.to === view.to);
    control("range-reset").disabled = !range && !lanes.size;
  }
}
