// The list of runs and their series, as a daemon or a report gives them, and what is made of them.

// routes.cc
interface RunList {
  runs: RunEntry[]; // The worst first.
  problems: string[];
  each?: boolean; // More runs may appear, so even one is listed.
  missing?: string[];
}

interface RunEntry {
  run: string;
  url: string;
  headline: string;
  summary: string;
  dead: boolean;
  records: number;
  attempts: number;
  caught_up: boolean;
  step_word: string;
  last: LogPosition | null;
  onset: LogPosition | null;
  loss: number | string | null;
  resume_from: string | null;
  last_progress: string | null;
  missing?: string[];
}

// series/text.cc
interface Row extends LogPosition {
  x: number;
  rank: number | null;
  kind: string;
  min: number | null;
  mean: number | null;
  max: number | null;
  nonfinite: number;
  count: number;
  line?: number; // Only where the axis is "record".
  peak: (LogPosition & { rank: number | null }) | null; // Of `max`, where the row's is a NaN's.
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
  rank: number | null;
  metrics: number;
  columns: string[];
  rows: unknown[][];
  close_up: unknown[][];
}

// page.cc
interface SavedRun {
  view: View;
  series: PackedSeries[];
}

interface SavedRuns {
  written: string;
  runs: (RunEntry & SavedRun)[];
}

interface SeriesQuery extends Partial<Metric> {
  attempt: number;
  points: number;
  rank?: number;
  from?: LogPosition;
  to?: LogPosition;
}

interface Source {
  written: string | null; // When a report was. Null for a daemon.
  list(): Promise<RunList>;
  view(run: RunEntry): Promise<View>;
  series(run: RunEntry, query: SeriesQuery): Promise<Series>;
}

type Span = [number, number];

// What one line of a chart is to show: a run, or one of its ranks.
interface Subject {
  name: string;
  run: RunEntry;
  attempt: number;
  rank?: number;
  stepWord: string;
  version: string; // Changes when there may be new values.
}

// A subject with its values. `series` is null while there are none, and `problem` says why.
interface Line extends Subject {
  series: Series | null;
  problem: string;
}

interface DrawnLine extends Line {
  series: Series;
  colour: string;
  fate: Fate;
}

// How a line ended, and where on the axis if that is to be marked.
interface Fate {
  text: string;
  mark: { x: number; kind: "onset" | "end" } | null;
}

declare const Dygraph: typeof import("dygraphs").default;
type Dygraph = import("dygraphs").default;
