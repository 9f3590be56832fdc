/* The embedded recording, decoded, and the reader's choices within it. */
import { byId } from "./dom.js";

export class Recording {
  constructor() {
    const [report, slices] = /** @type {[Report, Slices]} */ (
      JSON.parse(byId("data").textContent || ""));
    const room = slices.lists.reduce((sum, list) => sum + list.length, 0);

    this.report = report;
    this.entries = new Map(report.events.entries.map(entry => [entry.id, entry]));
    this.sliceWidth = slices.width;
    /** The middle of each slice, and where its cells start. */
    this.sliceTimes = new Float64Array(slices.lists.length);
    this.sliceStarts = new Uint32Array(slices.lists.length + 1);
    this.cellSeries = new Uint32Array(room);
    this.cellCounts = new Uint32Array(room);
    this.decode(slices);

    /** @type {Choices} */
    this.choices = {
      view: this.whole(),
      range: null,
      lanes: new Set(),
      search: "",
      story: report.verdict.stories[0],
      entry: null,
      dark: false,
    };
    /** @type {{ keys: (keyof Choices)[], listener: () => void }[]} */
    this.watchers = [];
  }

  /** @param {Slices} slices */
  decode({ width, lists }) {
    let slice = 0;
    let cell = 0;
    lists.forEach((list, index) => {
      let series = 0;
      slice += list[0];
      for (let at = 1; at < list.length; at++) {
        if (list[at] < 0) {
          this.cellCounts[cell - 1] = -list[at];
        } else {
          this.cellSeries[cell] = series += list[at];
          this.cellCounts[cell++] = 1;
        }
      }
      this.sliceTimes[index] = slice * width + (width - 1) / 2;
      this.sliceStarts[index + 1] = cell;
    });
  }

  /** @returns {Span} */
  whole() {
    return { from: this.report.begin, to: this.report.end };
  }

  /** @param {Partial<Choices>} changes */
  choose(changes) {
    Object.assign(this.choices, changes);
    for (const { keys, listener } of this.watchers) {
      if (keys.some(key => key in changes)) listener();
    }
  }

  /**
   * Calls the listener now, and whenever one of these choices is made.
   * @param {(keyof Choices)[]} keys
   * @param {() => void} listener
   */
  watch(keys, listener) {
    this.watchers.push({ keys, listener });
    listener();
  }

  /** @param {number} time */
  inRange(time) {
    const { range } = this.choices;
    return !range || (time >= range.from && time <= range.to);
  }

  /** @param {number | undefined} lane */
  inLanes(lane) {
    const { lanes } = this.choices;
    return !lanes.size || (lane !== undefined && lanes.has(lane));
  }

  /** @param {Step} step */
  entryOf(step) {
    return this.entries.get(step.event);
  }

  /** The events that the chosen story cites, with their steps' numbers. */
  citations() {
    /** @type {Map<Entry, number>} */
    const cited = new Map();
    this.choices.story.steps.forEach((step, index) => {
      const entry = this.entryOf(step);
      if (entry && !cited.has(entry)) cited.set(entry, index + 1);
    });
    return cited;
  }

  /** @param {Entry} entry */
  textOf(entry) {
    return this.report.events.texts[entry.text];
  }
}
