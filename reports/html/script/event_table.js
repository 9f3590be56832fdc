/* The table of events in the chosen range and lanes, and the jump to one of them. */
import { Pager, byId, control, make } from "./dom.js";
import { counted, seconds } from "./figures.js";

const EVENTS_ON_A_PAGE = 50;

/** @typedef {{ entry: Entry, repeats: number }} EventRow */

export class EventTable {
  /** @param {import("./recording.js").Recording} recording */
  constructor(recording) {
    this.recording = recording;
    /** @type {EventRow[]} */
    this.rows = [];
    this.thinned = recording.report.events.seen > recording.entries.size;
    this.pager = new Pager("events-pager", EVENTS_ON_A_PAGE, () => this.draw());
    for (const id of ["fold", "event-search"]) {
      byId(id).addEventListener("input", () => this.select());
    }
    recording.watch(["range", "lanes"], () => this.select());
    recording.watch(["entry"], () => this.reveal());
  }

  /** @param {Entry} entry */
  who(entry) {
    const lane = this.recording.report.lanes[entry.lane];
    return lane ? [lane.name, lane.id] : ["", ""];
  }

  /**
   * @param {Entry} entry
   * @param {string} wanted
   */
  passes(entry, wanted) {
    const { recording } = this;
    const searched = () => [entry.type, recording.textOf(entry), ...this.who(entry)].join(" ");
    return recording.inRange(entry.time) &&
      (recording.inLanes(entry.lane) || recording.inLanes(entry.from)) &&
      (!wanted || searched().toLowerCase().includes(wanted));
  }

  /** The event that was jumped to is listed whatever the filters. */
  select() {
    const wanted = control("event-search").value.toLowerCase();
    const fold = control("fold").checked;
    const cited = this.recording.citations();
    /** @type {Map<string, EventRow>} */
    const firsts = new Map();
    this.rows = [];
    for (const entry of this.recording.report.events.entries) {
      const current = entry === this.recording.choices.entry;
      if (!current && !this.passes(entry, wanted)) continue;
      const folds = fold && !current && !cited.has(entry);
      const likeness = `${entry.lane} ${entry.text}`;
      const row = (folds && firsts.get(likeness)) || { entry, repeats: 0 };
      if (!row.repeats++) this.rows.push(row);
      if (folds) firsts.set(likeness, row);
    }
    this.pager.turnTo(0);
    this.draw();
  }

  reveal() {
    const { entry } = this.recording.choices;
    if (!entry) return;
    this.select();
    this.pager.turnTo(this.rows.findIndex(row => row.entry === entry));
    this.draw();
    const element = byId(`event-${entry.id}`);
    element.scrollIntoView({ block: "center" });
    element.focus();
  }

  /** @param {EventRow} row */
  description({ entry, repeats }) {
    const { texts } = this.recording.report.events;
    const line = [make("span", "text", texts[entry.text]),
      repeats > 1 && make("span", "repeats", `×${counted(repeats)}${this.thinned ? "+" : ""}`)];
    if (!entry.stack) return make("td", "", ...line);
    const details = make("details", "", make("summary", "", ...line),
      make("pre", "", entry.stack.map(frame => texts[frame]).join("\n")));
    details.open = entry === this.recording.choices.entry;
    return make("td", "", details);
  }

  /**
   * @param {EventRow} row
   * @param {number | undefined} step
   */
  element(row, step) {
    const { entry } = row;
    const [name, id] = this.who(entry);
    const element = make("tr", entry.type === "exit" && entry.signal ? "fatal" : "",
      make("td", "", !!step && make("span", "badge", String(step))),
      make("td", "time", seconds(entry.time, 6)),
      make("td", "", make("span", "clipped", `${name} `, make("span", "quiet", id))),
      make("td", "quiet", entry.type),
      this.description(row));
    element.id = `event-${entry.id}`;
    element.tabIndex = -1;
    if (entry === this.recording.choices.entry) element.setAttribute("aria-current", "true");
    return element;
  }

  draw() {
    const cited = this.recording.citations();
    const count = this.rows.length;
    const events = this.rows.reduce((sum, row) => sum + row.repeats, 0);
    byId("event-rows").replaceChildren(
      ...this.pager.page(this.rows).map(row => this.element(row, cited.get(row.entry))));
    byId("events-status").textContent = this.pager.position(count) +
      (events > count ? `${counted(count, "row")} for ` : "") + counted(events, "event") +
      (this.recording.choices.range ? " in the selection" : "") +
      (this.thinned ? ", after thinning" : "");
  }
}
