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

// routes.cc
interface RunList {
  runs: { run: string; url: string; headline: string; summary: string; format: string | null;
          records: number; caught_up: boolean }[];
  problems: string[];
}

// series_text.cc
interface Row extends LogPosition {
  x: number;
  rank: number | null;
  kind: string;
  min: number | null;
  mean: number | null;
  max: number | null;
  nonfinite: number;
  count: number;
}

interface Metric {
  metric: string;
  phase: string;
}

interface Series extends Metric {
  axis: "step" | "total_steps" | "record";
  exact: boolean;
  metrics: Metric[];
  rows: Row[];
  left_out?: number; // Metrics that a report has no room for.
}

// report_series.cc
interface PackedSeries extends Omit<Series, "metrics" | "rows"> {
  attempt: number;
  metrics: number;
  columns: string[];
  rows: unknown[][];
  close_up: unknown[][];
}

// page.cc
interface SavedReport {
  written: string;
  view: View;
  series: PackedSeries[];
}

interface SeriesQuery extends Partial<Metric> {
  attempt: number;
  rank?: number;
  from?: LogPosition;
  to?: LogPosition;
}

interface SeriesSource {
  live: boolean;
  series(query: SeriesQuery): Promise<Series>;
}

declare const Dygraph: typeof import("dygraphs").default;
type Dygraph = import("dygraphs").default;
