/* The flame graph: drawing, zoom, search and inversion. */
import { byId, control, make, showTip } from "./dom.js";
import { baseName, counted, duration, percent, seconds, shortName } from "./figures.js";
import { layOutFlame, neighbourBox } from "./flame_layout.js";

const ROW_HEIGHT = 18;
const LABEL_PIXELS_MIN = 36;
const LETTER_PIXELS = 7.4;
const MODULE_COLOURS = 6;

export class Flame {
  /** @param {import("./calls.js").Calls} calls */
  constructor(calls) {
    this.calls = calls;
    this.recording = calls.recording;
    this.element = byId("flame");
    this.inverted = false;
    /**
     * The functions from the root to the zoomed box.
     * @type {number[]}
     */
    this.zoom = [];
    /** @type {import("./flame_layout.js").Box[]} */
    this.boxes = [];
    this.root = calls.topDown();
    this.colours = this.colourModules();
    this.listen();
    this.recording.watch(["range", "lanes"], () => this.regrow());
    this.recording.watch(["search"], () => this.highlight());
  }

  /** The costliest modules get colours of their own, and a place in the legend. */
  colourModules() {
    const { modules, moduleOfFunction } = this.calls.stacks;
    const costs = modules.map(() => 0);
    const colours = modules.map(() => "var(--module-other)");
    let used = 0;
    this.calls.byFunction().total.forEach((total, fn) => {
      costs[moduleOfFunction[fn]] += total;
    });
    for (const index of [...modules.keys()].sort((a, b) => costs[b] - costs[a])) {
      const kernel = modules[index] === "[kernel]";
      if (!kernel && (used === MODULE_COLOURS || !modules[index])) continue;
      const swatch = make("i", "swatch");
      swatch.style.background = colours[index] = `var(--module-${kernel ? "kernel" : used++})`;
      byId("modules").append(make("span", "", swatch, baseName(modules[index])));
    }
    return colours;
  }

  listen() {
    const search = control("search");
    search.addEventListener("input", () => this.recording.choose({ search: search.value }));
    byId("unzoom").addEventListener("click", () => this.zoomTo(0));
    byId("invert").addEventListener("click", () => {
      this.inverted = !this.inverted;
      this.zoom = [];
      byId("invert").setAttribute("aria-pressed", String(this.inverted));
      this.regrow();
    });
    this.element.addEventListener("click", event => this.zoomTo(this.indexOf(event)));
    this.element.addEventListener("keydown", event => this.press(event));
    this.element.addEventListener("pointermove", event => {
      showTip(this.describe(this.indexOf(event)), event.clientX, event.clientY);
    });
    this.element.addEventListener("pointerleave", () => showTip(""));
    this.element.addEventListener("focusout", () => showTip(""));
    addEventListener("resize", () => this.draw());
    addEventListener("keydown", event => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.focus();
    });
  }

  /**
   * The box that an event is on, or -1.
   * @param {Event} event
   */
  indexOf(event) {
    return Array.prototype.indexOf.call(this.element.children, event.target);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "Escape") this.zoomTo(0);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const next = neighbourBox(this.boxes, this.indexOf(event), event.key);
    if (next < 0) return;
    const { left, bottom } = this.focusBox(next).getBoundingClientRect();
    showTip(this.describe(next), left, bottom - 12);
  }

  /** @param {number} index */
  focusBox(index) {
    const element = /** @type {HTMLElement} */ (this.element.children[index]);
    element.setAttribute("aria-label", this.describe(index));
    element.focus();
    return element;
  }

  /** @param {number} index */
  zoomTo(index) {
    if (!this.boxes[index]) return;
    this.zoom = [];
    for (let box = this.boxes[index]; box.parent; box = box.parent) {
      this.zoom.unshift(box.branch.fn);
    }
    this.draw();
    this.focusBox(this.zoom.length);
  }

  /** @param {number} fn */
  label(fn) {
    if (fn >= 0) return this.calls.stacks.names[fn];
    return `all samples${this.inverted ? ", from the running function to its callers" : ""}`;
  }

  /** @param {number} index */
  describe(index) {
    if (!this.boxes[index]) return "";
    const { fn, total } = this.boxes[index].branch;
    const { sampleTime } = this.recording.report;
    const cost = `${percent(total, this.root.total)}, ${counted(total, "sample")}` +
      (sampleTime ? `, ${duration(total * sampleTime)}` : "");
    return [this.label(fn), cost, fn >= 0 && this.calls.moduleOf(fn)].filter(Boolean).join("\n");
  }

  regrow() {
    this.root = this.inverted ? this.calls.bottomUp() : this.calls.topDown();
    this.draw();
  }

  /** As much of the zoom as the chosen samples have. */
  zoomedPath() {
    const path = [this.root];
    for (const fn of this.zoom) {
      const next = path[path.length - 1].children().find(branch => branch.fn === fn);
      if (!next) break;
      path.push(next);
    }
    return path;
  }

  draw() {
    const path = this.zoomedPath();
    const pixels = this.element.clientWidth;
    this.boxes = layOutFlame(path, pixels);
    this.element.replaceChildren(...this.boxes.map(({ branch: { fn }, depth, left, width }) => {
      const element = make("button", depth < path.length - 1 ? "box above" : "box",
        width * pixels >= LABEL_PIXELS_MIN &&
        shortName(this.label(fn), width * pixels / LETTER_PIXELS - 1));
      const colour = this.colours[this.calls.stacks.moduleOfFunction[fn]] || "var(--module-other)";
      element.tabIndex = depth === path.length - 1 ? 0 : -1;
      element.style.cssText = `left:${100 * left}%;width:${100 * width}%;` +
        `top:${depth * ROW_HEIGHT}px;background:${colour}`;
      return element;
    }));
    this.element.style.height = `${(this.boxes[this.boxes.length - 1].depth + 1) * ROW_HEIGHT}px`;
    control("unzoom").disabled = path.length === 1;
    showTip("");
    this.highlight();
  }

  highlight() {
    const { range, lanes, search } = this.recording.choices;
    const { total } = this.root;
    this.boxes.forEach((box, index) => {
      this.element.children[index].classList.toggle("match", !!this.calls.matches[box.branch.fn]);
    });
    byId("flame-status").textContent = counted(total, "sample") +
      (range ? ` from ${seconds(range.from)} to ${seconds(range.to)}` : "") +
      (lanes.size ? ` in ${counted(lanes.size, "lane")}` : "") +
      (search ? `; ${percent(this.calls.matchedSamples(), total)} match` : "");
  }
}
