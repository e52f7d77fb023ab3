// The list of runs and their series, as a daemon or a report gives them.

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
