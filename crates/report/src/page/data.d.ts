// The data of a report, as the Rust files beside this one write it.

interface PageData {
  summary: Case;
  argument: Premise[];
  cases: Case[];
  models: Model[];
}

interface Premise {
  claim: string;
  status: string;
  verdict: string;
  note: string;
  depth: number;
}

interface Case {
  name: string;
  verdict: string;
  reason: string;
  text: string;
  model: number | null;
  trace: Trace | null;
}

interface Picture {
  title: string;
  svg?: string;
  problem?: string;
}

interface Model {
  name: string;
  wiring: Picture | null;
  processes: { name: string; observer: boolean; states: string[]; picture: Picture | null }[];
  coverage: {
    counts: [covered: number, all: number][];
    states: (boolean | null)[][];
    edges: (boolean | null)[][];
  } | null;
  deadlines: Deadline[];
}

interface Deadline {
  label: string;
  place: string;
  counts: number[];
  varies: boolean;
  punctual: boolean;
  opens: string;
  /** How much of its window the closest response used. */
  share: number;
  took: string;
  bound: string;
  margin: string;
}

type Moment = [
  time: string,
  kind: string,
  text: string,
  sender: number | null,
  receivers: number[],
  edges: [process: number, edge: number][],
  views: [state: number, clocks: string[]][],
];

/** Where a window opens or closes, among the moments. */
interface Mark {
  before: number;
  time: string;
  window: number;
  opens: boolean;
}

interface Trace {
  omitted: number;
  offence: number | null;
  variables: string[];
  moments: Moment[];
  states: [locations: number[], values: string[]][];
  marks: Mark[];
  windows: { text: string; when: string; sender: number }[];
  lines: { place: string; remark: string; text: string }[];
}
