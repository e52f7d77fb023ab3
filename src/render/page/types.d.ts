// What the C++ sends. The page's scripts share one global scope, in the order of CMakeLists.txt.

interface LogPosition {
  epoch: number | null;
  step: number | null;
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
  ending: string;
  records: number;
  workers: number;
  telling_rank: number | null;
  onset: LogPosition | null;
  last_finite: LogPosition | null;
  marks: { kind: string; at: LogPosition; text: string }[];
  map: RankMap | null;
  evidence: { source: string; kind: string; why: string; text: string }[];
}

interface RankMap {
  spread: string;
  columns: (LogPosition | null)[]; // Null stands for the records between its neighbours.
  rows: MapRow[];
}

interface MapRow {
  label: string;
  named: boolean;
  workers: number;
  ranges: [number, number][];
  cells: { good: number; bad: number }[];
}

interface Checkpoint {
  path: string;
  status: string;
  usable: boolean;
  reason: string | null;
  step: number | null;
  damaged_tensors: number;
  worst_tensors: { name: string; nan: number; inf: number; values: number }[];
}
