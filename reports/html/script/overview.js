/* What surrounds the charts: facts about the recording, what it lacks, and the theme. */
import { byId, make } from "./dom.js";

/** @param {Report} report */
export function drawOverview(report) {
  /**
   * @param {string} classes
   * @param {string} label
   * @param {string} text
   */
  const note = (classes, label, text) => {
    byId("notes").append(make("li", classes, !!label && make("b", "", label), text));
  };

  byId("facts").append(...report.facts.map(([name, value]) =>
    make("div", "", make("dt", "", name), make("dd", "", value))));
  byId("totals").textContent = report.sampled ? report.totals : "No samples were taken";
  if (report.filter) note("gap", "Filter", report.filter);
  if (report.hasGaps) note("gap", "Gaps", report.gaps);
  else if (report.sampled) note("", "", report.gaps);
  for (const text of report.verdict.blindSpots) note("", "Not seen", text);
  for (const text of report.notes) note("thinned", "Thinned", text);
  byId("privacy").textContent = report.withArguments
    ? "This page includes programs' arguments, which may hold secrets."
    : "Programs' arguments are left out of this page; --with-args includes them.";
}

/**
 * Follows the system's theme, until the button says otherwise.
 * @param {import("./recording.js").Recording} recording
 */
export function followTheme(recording) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => recording.choose({ dark: system.matches });
  follow();
  system.addEventListener("change", follow);
  byId("theme").addEventListener("click", () => {
    recording.choose({ dark: !recording.choices.dark });
  });
  recording.watch(["dark"], () => {
    const { dark } = recording.choices;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  });
}
