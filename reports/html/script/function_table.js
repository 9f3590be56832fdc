/* The table of functions in the chosen samples. */
import { Pager, byId, control, make } from "./dom.js";
import { baseName, counted, duration, percent } from "./figures.js";

const FUNCTIONS_ON_A_PAGE = 15;

export class FunctionTable {
  /** @param {import("./calls.js").Calls} calls */
  constructor(calls) {
    this.calls = calls;
    this.byTotal = false;
    this.costs = calls.byFunction();
    /** @type {number[]} */
    this.ranked = [];
    this.pager = new Pager("functions-pager", FUNCTIONS_ON_A_PAGE, () => this.draw());
    const buttons = [byId("by-self"), byId("by-total")];
    buttons.forEach(button => button.addEventListener("click", () => {
      this.byTotal = button === buttons[1];
      for (const other of buttons) {
        const heading = /** @type {HTMLElement} */ (other.parentElement);
        if (other === button) heading.setAttribute("aria-sort", "descending");
        else heading.removeAttribute("aria-sort");
      }
      this.rank();
    }));
    calls.recording.watch(["range", "lanes", "search"], () => this.rank());
  }

  rank() {
    const { self, total } = this.costs = this.calls.byFunction();
    const [first, second] = this.byTotal ? [total, self] : [self, total];
    const { search } = this.calls.recording.choices;
    this.ranked = [...total.keys()]
      .filter(fn => total[fn] && (!search || this.calls.matches[fn]))
      .sort((a, b) => first[b] - first[a] || second[b] - second[a]);
    this.pager.turnTo(0);
    this.draw();
  }

  /** @param {number} count */
  costCell(count) {
    const whole = this.calls.weights.total[0];
    const { sampleTime } = this.calls.recording.report;
    const amount = sampleTime ? duration(count * sampleTime) : counted(count);
    const cell = make("td", "cost", count ? percent(count, whole) : "–",
      make("span", "", count > 0 && amount));
    cell.style.setProperty("--share", `${100 * count / whole}%`);
    return cell;
  }

  /** @param {number} fn */
  row(fn) {
    const name = this.calls.stacks.names[fn];
    const button = make("button", "clipped", name);
    const module = make("span", "clipped quiet", baseName(this.calls.moduleOf(fn)));
    button.title = name;
    module.title = this.calls.moduleOf(fn);
    button.addEventListener("click", () => {
      control("search").value = name;
      this.calls.recording.choose({ search: name });
      control("search").focus();
    });
    return make("tr", "", this.costCell(this.costs.self[fn]), this.costCell(this.costs.total[fn]),
      make("td", "", button), make("td", "", module));
  }

  draw() {
    const count = this.ranked.length;
    byId("function-rows").replaceChildren(...this.pager.page(this.ranked).map(fn => this.row(fn)));
    byId("functions-status").textContent = this.pager.position(count) + counted(count, "function") +
      (this.calls.stacks.exact.length ? ", the costliest" : "") +
      (this.calls.recording.choices.search ? " matching the search" : "");
  }
}
