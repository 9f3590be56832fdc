/* The verdict: the leading story in full, and the others folded. */
import { byId, make } from "./dom.js";
import { counted, seconds } from "./figures.js";

const STORIES_IN_SIGHT = 4;

/** @typedef {import("./recording.js").Recording} StorySource */

/**
 * @param {StorySource} recording
 * @param {Story} story
 * @param {Step} step
 * @param {number} index
 */
function stepItem(recording, story, step, index) {
  const entry = recording.entryOf(step);
  const button = make("button", "", make("span", "badge", String(index + 1)),
    make("time", "", !!entry && seconds(entry.time)), make("span", "what", step.text),
    !!step.aside && make("span", "aside", step.aside));
  button.disabled = !entry;
  if (entry) button.title = "Show this event";
  button.addEventListener("click", () => {
    recording.choose(story === recording.choices.story ? { entry } : { story, entry });
  });
  return make("li", "", button);
}

/**
 * @param {StorySource} recording
 * @param {Story} story
 * @param {boolean} leads
 */
function storyCard(recording, story, leads) {
  const tags = make("span", "tags", make("code", "", story.name || ""),
    !!story.grade && make("span", `grade ${story.grade}`, story.grade));
  const steps = story.steps.map((step, index) => stepItem(recording, story, step, index));
  const body = [
    !!story.detail && make("p", "", story.detail),
    steps.length > 0 && make("ol", "steps", ...steps),
    ...story.remarks.map(([label, text]) => make("p", "", make("b", "", label), text)),
    !!story.alike && make("p", "quiet", `The same for ${counted(story.alike)} more.`),
  ];
  const classes = `story ${story.tone}`;
  return leads
    ? make("article", `${classes} lead`, tags, make("h1", "", story.headline), ...body)
    : make("details", classes, make("summary", "", tags, story.headline), ...body);
}

/** @param {StorySource} recording */
export function drawVerdict(recording) {
  const { stories } = recording.report.verdict;
  const cards = stories.map((story, index) => storyCard(recording, story, !index));
  const rest = cards.length > STORIES_IN_SIGHT + 1 ? cards.slice(STORIES_IN_SIGHT) : [];
  document.title = stories[0].headline;
  byId("verdict").append(...cards);
  if (!rest.length) return;
  const more = make("button", "story quiet", `Show ${counted(rest.length)} more`);
  for (const card of rest) card.hidden = true;
  more.addEventListener("click", () => {
    for (const card of rest) card.hidden = false;
    /** @type {HTMLElement} */ (rest[0].firstChild).focus();
    more.remove();
  });
  byId("verdict").append(more);
}
