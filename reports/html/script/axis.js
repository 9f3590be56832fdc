/* The timeline's axis: its times, and the verdict's steps as numbered badges. */
import { byId, make } from "./dom.js";
import { seconds } from "./figures.js";

const BADGE_PITCH = 21;
const LEADER_DROP = 7;

/**
 * Steps can be microseconds apart, so their badges push each other aside.
 * @param {number[]} xs Rising.
 * @param {number} width
 */
function spreadBadges(xs, width) {
  const places = [...xs];
  for (let at = 1; at < places.length; at++) {
    places[at] = Math.max(places[at], places[at - 1] + BADGE_PITCH);
  }
  for (let at = places.length - 1, limit = width - BADGE_PITCH / 2; at >= 0; at--) {
    places[at] = Math.min(places[at], limit);
    limit = places[at] - BADGE_PITCH;
  }
  return places;
}

/**
 * @param {HTMLElement} element
 * @param {number} x
 */
function placeOnAxis(element, x) {
  element.style.left = `${x}px`;
  byId("axis").append(element);
}

/**
 * @param {import("./recording.js").Recording} recording
 * @param {import("./scale.js").Scale} scale
 */
export function drawAxis(recording, scale) {
  const { times, decimals } = scale.ticks();
  const cited = recording.citations();
  const steps = [...cited].filter(([entry]) => scale.shows(entry.time))
    .sort(([a], [b]) => a.time - b.time);
  const places = spreadBadges(steps.map(([entry]) => scale.x(entry.time)), scale.width);

  byId("axis").replaceChildren();
  byId("axis").classList.toggle("with-steps", cited.size > 0);
  for (const time of times) {
    placeOnAxis(make("span", "tick", seconds(time, decimals)), scale.x(time));
  }
  steps.forEach(([entry, step], index) => {
    const badge = make("button", "badge", String(step));
    const leader = make("span", "leader");
    const run = scale.x(entry.time) - places[index];
    badge.title = recording.choices.story.steps[step - 1].text;
    badge.addEventListener("click", () => recording.choose({ entry }));
    leader.style.width = `${Math.hypot(run, LEADER_DROP)}px`;
    leader.style.transform = `rotate(${Math.atan2(LEADER_DROP, run)}rad)`;
    placeOnAxis(badge, places[index]);
    placeOnAxis(leader, places[index]);
  });
}
