"use strict";

class TokenNeeded extends Error {}

/** The daemon or the report answered, and does not have what was asked for. */
class NotHeld extends Error {}

/**
 * Asks the page's own server. The path is made relative, so that a proxy may add a prefix.
 * @param {string} path
 * @returns {Promise<any>}
 */
async function ask(path) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`.${path}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(40000),
  });
  if (response.status === 401) throw new TokenNeeded("the token was not accepted");
  // A proxy's own error page is not JSON.
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const Problem = response.status === 404 && answer ? NotHeld : Error;
  throw new Problem(answer?.error ?? `HTTP status ${response.status}`);
}

/** @type {Source} */
const daemonSource = {
  written: null,
  list: () => ask("/api/v1/runs"),
  view: (run) => ask(`${run.url}/view`),
  series(run, { from, to, ...rest }) {
    const range = {
      from_epoch: from?.epoch, from_step: from?.step, to_epoch: to?.epoch, to_step: to?.step,
    };
    const given = Object.entries({ ...rest, ...range });
    const query = new URLSearchParams(given.map(([name, value]) => [name, String(value ?? "")]));
    return ask(`${run.url}/series?${query}`);
  },
};

/**
 * Answers from what a report carries.
 * @param {SavedRun & {written: string} | SavedRuns} report
 * @returns {Source}
 */
function reportSource(report) {
  const each = "runs" in report;
  // Nothing lists the only run, so it needs no more of an entry than its path.
  /** @type {(Pick<RunEntry, "url"> & SavedRun)[]} */
  const runs = each ? report.runs
    : [{ ...report, url: RUN_PATH + encodeURIComponent(report.view.run) }];
  const saved = new Map(runs.map((run) => [run.url, run]));
  const savedOf = (/** @type {RunEntry} */ run) => /** @type {SavedRun} */ (saved.get(run.url));
  // The list is compared as text, which the curves would make slow.
  const entries = runs.map((run) =>
    ({ .../** @type {RunEntry & SavedRun} */ (run), view: undefined, series: undefined }));
  return {
    written: report.written,
    list: async () => ({ each, runs: entries, problems: [] }),
    view: async (run) => savedOf(run).view,
    series: async (run, query) => unpackSeries(savedOf(run).series, query),
  };
}

/**
 * Any range gets the close-up of the onset.
 * @param {PackedSeries[]} packed @param {SeriesQuery} query
 * @returns {Series}
 */
function unpackSeries(packed, { attempt, rank, metric, phase, from }) {
  const ofAttempt = packed.filter((each) => each.attempt === attempt);
  if (ofAttempt.length === 0) throw new NotHeld("this report holds no series of this attempt");
  const found = ofAttempt.find((each) => each.rank === (rank ?? null) &&
    (!metric || each.metric === metric) && (!phase || each.phase === phase));
  if (!found) {
    const whose = rank === undefined ? "this attempt" : `rank ${rank}`;
    const what = metric ? `metric "${metric}"` : "curve";
    throw new NotHeld(`this report holds no ${what} of ${whose}`);
  }
  /** @param {unknown[]} values @returns {any} */
  const unpack = (values) => Object.fromEntries(found.columns.map((c, i) => [c, values[i]]));
  const metrics = ofAttempt.filter((each) => each.rank === null);
  const rows = (from ? found.close_up : found.rows).map(unpack);
  return { ...found, metrics, left_out: Math.max(0, found.metrics - metrics.length), rows };
}
