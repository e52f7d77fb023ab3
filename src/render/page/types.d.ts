// What the C++ sends. The page's scripts share one global scope, in the order of CMakeLists.txt.

interface LogPosition {
  epoch: number | null;
  step: number | null;
}

// Without a step, the line tells a record from the others of its epoch.
interface Place extends LogPosition {
  line?: number;
}

// page_view.cc
interface View {
  run: string;
  title: string;
  description: string;
  step_word: string;
  remarks: string[];
  next_step: string;
  unrecognised: string;
  facts: { label: string; text: string; source: string }[];
  attempts: AttemptView[];
  resume_from: string | null;
  checkpoints: Checkpoint[];
}

interface AttemptView {
  number: number;
  headline: string;
  summary: string;
  start: string; // Where it resumed. Empty for the first.
  ending: string;
  records: number;
  workers: number;
  telling_rank: number | null;
  overlaid_ranks: [number, number][]; // The first and last of each stretch.
  onset: Place | null;
  last_finite: Place | null;
  marks: Mark[];
  map: RankMap | null;
  evidence: { source: string; kind: string; why: string; text: string }[];
}

interface Mark {
  kind: string;
  at: Place;
  text: string;
  label: string; // Written on the chart. Most have none.
}

interface RankMap {
  spread: string;
  columns: (LogPosition | null)[]; // Null stands for the records between its neighbours.
  rows: MapRow[];
}

interface MapRow {
  label: string;
  named: boolean;
  tag: string;
  fate: string;
  workers: number;
  ranges: [number, number][];
  cells: { good: number; bad: number }[];
}

interface Checkpoint {
  path: string;
  state: "chosen" | "usable" | "unusable" | "late" | "not_scanned";
  presence: "there" | "deleted" | "replaced";
  attempt: number | null;
  status: string;
  epoch: number | null;
  reason: string | null;
  step: number | null;
  damaged_tensors: number;
  worst_tensors: { name: string; nan: number; inf: number; values: number }[];
}
