// The data that page.c writes, and the page's own shapes. Times are microseconds from the start.

interface Step {
  event: number;
  text: string;
  aside: string | null;
}

/** A death or a finding. */
interface Story {
  tone: "death" | "warning" | "note" | "calm";
  /** The cause or the kind. */
  name?: string;
  /** The certainty or the severity. */
  grade?: string;
  headline: string;
  detail?: string;
  steps: Step[];
  /** Labelled closing lines, such as the fix. */
  remarks: [string, string][];
  /** How many more processes have the same story. */
  alike?: number;
  died?: number;
}

interface Lane {
  name: string;
  id: string;
  thread: boolean;
  watched: boolean;
  born: number;
  ended: number;
}

interface Entry {
  id: number;
  time: number;
  type: string;
  /** -1 if it is about nobody in particular. */
  lane: number;
  /** This and `stack` are indexes into the texts. */
  text: number;
  stack?: number[];
  /** The sender's lane. */
  from?: number;
  signal?: string;
  snapshot?: boolean;
}

/** Node 0 is the root, and a parent comes before its children. */
interface Stacks {
  modules: string[];
  names: string[];
  moduleOfFunction: number[];
  stepToParent: number[];
  functionOfNode: number[];
  laneOfSeries: number[];
  nodeOfSeries: number[];
  /** Where paths were shortened: a function, its self and its total, for the costliest ones. */
  exact: [number, number, number][];
}

interface Report {
  facts: [string, string][];
  totals: string;
  gaps: string;
  hasGaps: boolean;
  filter: string | null;
  sampled: boolean;
  withArguments: boolean;
  /** 0 if samples don't measure time. */
  sampleTime: number;
  begin: number;
  end: number;
  notes: string[];
  verdict: { stories: Story[], blindSpots: string[] };
  lanes: Lane[];
  events: { seen: number, texts: string[], entries: Entry[] };
  stacks: Stacks;
}

/** slices.c describes the lists. */
interface Slices {
  width: number;
  lists: number[][];
}

interface Span {
  from: number;
  to: number;
}

/** What the reader has chosen. */
interface Choices {
  /** The times that the timeline shows. */
  view: Span;
  range: Span | null;
  /** Empty: all. */
  lanes: Set<number>;
  search: string;
  /** The story whose steps are numbered. */
  story: Story;
  entry: Entry | null;
  dark: boolean;
}

/** The chosen samples, by node. */
interface Weights {
  self: Float64Array;
  total: Float64Array;
}

/** A box of the flame graph. */
interface Branch {
  /** -1 at the root. */
  fn: number;
  total: number;
  /** From the largest. */
  children(): Branch[];
}
