/* Builds the page. Each part hears of a choice in the order that they are made here. */
import { Calls } from "./calls.js";
import { byId } from "./dom.js";
import { EventTable } from "./event_table.js";
import { Flame } from "./flame.js";
import { FunctionTable } from "./function_table.js";
import { drawOverview, followTheme } from "./overview.js";
import { Recording } from "./recording.js";
import { Timeline } from "./timeline.js";
import { drawVerdict } from "./verdict.js";

function main() {
  const recording = new Recording();
  const profiled = recording.sliceTimes.length > 0;

  byId("page").hidden = false;
  byId("profile").hidden = !profiled;
  followTheme(recording);
  drawOverview(recording.report);
  drawVerdict(recording);
  new EventTable(recording);
  if (profiled) {
    const calls = new Calls(recording);
    new FunctionTable(calls);
    new Flame(calls);
  }
  // Last, when the page has its scroll bar and so its width.
  new Timeline(recording);
}

main();
