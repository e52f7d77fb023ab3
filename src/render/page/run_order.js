"use strict";

// Which runs the list shows, and in what order.

const NUMBER = String.raw`(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)(?:e[-+]?\d+)?`;

/** @type {Map<string, (string | number)[]>} Sorting splits each name many times. */
const splitNames = new Map();

/** Text and numbers by turns. @param {string} name */
function partsOf(name) {
  const parts = splitNames.get(name) ?? name.toLowerCase().split(new RegExp(`(${NUMBER})`))
    .map((part, index) => (index % 2 ? Number(part) : part));
  splitNames.set(name, parts);
  return parts;
}

/** @param {string | number} a @param {string | number} b */
function compare(a, b) {
  return Number(a > b) - Number(a < b);
}

/**
 * Numbers count by their value, so that lr-3e-4 is before lr-0.001, and job-9 before job-10.
 * @param {RunEntry} a @param {RunEntry} b
 */
function compareNames(a, b) {
  const [first, second] = [partsOf(a.run), partsOf(b.run)];
  for (let index = 0; index < Math.min(first.length, second.length); index++) {
    const order = compare(first[index], second[index]);
    if (order !== 0) return order;
  }
  return first.length - second.length || compare(a.run, b.run);
}

/** @param {LogPosition | null} at */
function positionKey(at) {
  return at && (at.epoch !== null || at.step !== null) ? [at.epoch ?? 0, at.step ?? 0] : null;
}

/** @type {Record<string, (run: RunEntry) => (string | number)[] | null>} Null goes last. */
const SORT_KEYS = {
  step: (run) => positionKey(run.last),
  onset: (run) => positionKey(run.onset),
  loss: ({ loss }) => (loss === null ? null : [typeof loss === "number" ? loss : Infinity]),
  progress: (run) => (run.last_progress ? [run.last_progress] : null),
};

/**
 * @param {RunEntry[]} runs The worst first.
 * @param {string} sort A column, after "-" to reverse it.
 */
function sortedRuns(runs, sort) {
  const [sign, column] = sort.startsWith("-") ? [-1, sort.slice(1)] : [1, sort];
  if (column === "name") return [...runs].sort((a, b) => sign * compareNames(a, b));
  const headlines = [...new Set(runs.map((run) => run.headline))];
  const keyOf = Object.hasOwn(SORT_KEYS, column) ? SORT_KEYS[column]
    : (/** @type {RunEntry} */ run) => [Number(!run.dead), headlines.indexOf(run.headline)];
  return [...runs].sort((a, b) => {
    const [first, second] = [keyOf(a), keyOf(b)];
    const order = first && second
      ? sign * (first.map((part, index) => compare(part, second[index])).find(Boolean) ?? 0)
      : Number(!first) - Number(!second);
    return order || compareNames(a, b);
  });
}

/**
 * A column's number, or else the one after that word in the run's name, as in lr=3e-4 or lr0.01.
 * @param {RunEntry} run @param {string} word
 */
function numberOf(run, word) {
  const columns = { step: run.last?.step, onset: run.onset?.step, loss: run.loss };
  if (Object.hasOwn(columns, word)) return Number(Reflect.get(columns, word) ?? NaN);
  const parts = partsOf(run.run);
  const label = new RegExp(`(^|[^a-z])${word}[-_=:]?$`);
  return Number(parts[parts.findIndex((part) => label.test(String(part))) + 1] ?? NaN);
}

/**
 * The runs that meet every term: a word, a word after "-" that must be absent, or a comparison.
 * @param {RunEntry[]} runs @param {string} filter
 */
function filteredRuns(runs, filter) {
  const terms = filter.toLowerCase().replace(/\s*([<>]=?)\s*/g, "$1").split(/\s+/).filter(Boolean);
  return terms.reduce((left, term) => {
    const [, word, sign, equal, limit] = /^(\w+)([<>])(=?)(.+)$/.exec(term) ?? [];
    if (word) {
      return left.filter((run) => {
        const excess = (numberOf(run, word) - Number(limit)) * (sign === ">" ? 1 : -1);
        return excess > 0 || (equal && excess === 0);
      });
    }
    const absent = term.length > 1 && term.startsWith("-");
    return left.filter((run) => absent !== `${run.run} ${run.headline} ${run.summary}`
      .toLowerCase().includes(absent ? term.slice(1) : term));
  }, runs);
}
