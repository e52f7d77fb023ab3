"use strict";

// Several runs or ranks on one chart. dygraphs wants one table with every x of every line, which
// grows with the square of their number, so here it draws only the axes.

/**
 * Colours run from blue to red in the lines' order, so that a sweep's setting can be followed.
 * @param {number} index @param {number} count
 */
function lineColour(index, count) {
  const hue = 260 - (245 * index) / Math.max(1, count - 1);
  return `oklch(${colour("line-lightness")} 0.16 ${hue.toFixed(1)})`;
}

/**
 * The series whose ticks fit every line. Runs with epochs of different lengths have none, and get
 * a plain count.
 * @param {DrawnLine[]} lines
 * @returns {{ruler: Series, title: (span: Span) => string}}
 */
function sharedAxis(lines) {
  const lastOf = (/** @type {DrawnLine} */ { series: { rows } }) => rows[rows.length - 1];
  const longest = lines.reduce((a, b) => (lastOf(b).x > lastOf(a).x ? b : a));
  const ruler = longest.series;
  const word = lines.every(({ stepWord }) => stepWord === longest.stepWord) ? longest.stepWord
    : "step";
  const fits = (/** @type {DrawnLine} */ line) =>
    line.run.url === longest.run.url || (ruler.axis === "record"
      ? nearestRow(ruler.rows, lastOf(line).x).epoch === lastOf(line).epoch
      : xOf(ruler, lastOf(line)) === lastOf(line).x);
  const counts = new Set(lines.map(({ series }) => (series.axis === "record" ? "record" : word)));
  if (counts.size === 1 && lines.every(fits)) {
    return { ruler, title: ([min, max]) => axisTitle(ruler, min, max, word) };
  }
  const title = `${[...counts].join(" or ")}, counted on through the epochs`;
  return { ruler: { ...ruler, axis: "step" }, title: () => title };
}

/**
 * @param {Series} series @param {RunEntry} run
 * @returns {Fate}
 */
function runFate(series, { headline, dead, onset, last, step_word: word }) {
  const state = headline.toLowerCase();
  const [from, until] = [onset, last].map((at) => at && positionText(at, word));
  if (onset && from) {
    const text = state === "diverged" ? `diverged at ${from}` : `${state}, onset at ${from}`;
    return { text, mark: { x: xOf(series, onset), kind: "onset" } };
  }
  if (!last || !until) return { text: state, mark: null };
  return dead ? { text: `${state}, last at ${until}`, mark: { x: xOf(series, last), kind: "end" } }
    : { text: `${state} up to ${until}`, mark: null };
}

/**
 * A rank's own first bad value. One before the attempt's onset did no lasting harm.
 * @param {Series} series @param {AttemptView} attempt @param {string} word
 * @returns {Fate}
 */
function rankFate(series, attempt, word) {
  const from = onsetWindow(series, attempt)?.[0] ?? -Infinity;
  const bad = series.rows.find((row) => row.nonfinite > 0 && row.x >= from);
  if (!bad) return { text: "", mark: null };
  const text = `${bad.kind} at ${positionText(bad, word) || `record ${bad.x}`}`;
  return { text, mark: { x: bad.x, kind: "onset" } };
}

/**
 * The mean, and faintly the highest value, which keeps a spike in view.
 * @param {CanvasRenderingContext2D} pen @param {Projection} to @param {DrawnLine} line
 * @param {number} width
 */
function paintLine(pen, to, { series, colour, fate }, width) {
  const [means, highs, onset] = [new Path2D(), new Path2D(), new Path2D()];
  let joined = false;
  for (const row of rowsAround(series.rows, to.span)) {
    const band = bandOf(row, to.logScale);
    for (const [path, value] of band ? /** @type {const} */ ([[means, band[1]], [highs, band[2]]])
      : []) {
      // The small step makes a dot of a value that has no neighbours.
      if (!joined) path.moveTo(to.left(row.x) - 0.5, to.top(value));
      path.lineTo(to.left(row.x), to.top(value));
    }
    joined = band !== null;
  }
  const { x, y, w, h } = to.area;
  if (fate.mark?.kind === "onset") {
    onset.moveTo(to.left(fate.mark.x), y);
    onset.lineTo(to.left(fate.mark.x), y + h);
  }
  pen.save();
  pen.beginPath();
  pen.rect(x, y, w, h);
  pen.clip();
  pen.lineCap = pen.lineJoin = "round";
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.stroke(means);
  Object.assign(pen, { lineWidth: 1, globalAlpha: 0.5 });
  pen.stroke(highs);
  pen.setLineDash([3, 4]);
  pen.stroke(onset);
  pen.restore();
}

// Above this many lines, the rows under the chart are thin and have no words.
const MOST_NAMED_LINES = 32;

/**
 * A row for each line on the chart's own axis: how far it got, and where it went bad.
 * @param {(Line | DrawnLine)[]} lines @param {Projection} to
 */
function fateRows(lines, to) {
  const share = (/** @type {number} */ x) => (100 * (to.left(x) - to.area.x)) / to.area.w;
  /** @param {string} kind @param {number} from @param {number} until */
  const bar = (kind, from, until) => {
    const [left, right] = [Math.max(0, share(from)), Math.min(100, share(until))];
    const style = `left: ${left}%; right: ${100 - right}%`;
    return left < right && el("i", { class: kind, style });
  };
  const named = lines.length <= MOST_NAMED_LINES;
  const rows = lines.map((line) => {
    const name = named && line.rank === undefined
      ? el("a", { href: `#${line.run.url}` }, line.name) : el("b", {}, line.name);
    const row = { "data-key": line.name };
    if (!("fate" in line)) return el("li", row, name, el("span", {}, absenceText(line)));
    const { series: { rows }, fate: { text, mark } } = line;
    const [first, last] = [rows[0].x, rows[rows.length - 1].x];
    const at = mark ? share(mark.x) : NaN;
    return el("li", { ...row, style: `--line: ${line.colour}` }, name, el("span", {}, text),
      bar("lived", first, mark?.x ?? last), mark && bar("after", mark.x, last),
      at >= 0 && at <= 100 && el("i", { class: `symbol ${mark?.kind}`, style: `left: ${at}%` }));
  });
  const style = `margin-left: ${to.area.x}px; width: ${to.area.w}px`;
  const undrawn = named ? [] : lines.filter((line) => !("fate" in line));
  return [el("ol", { class: named ? "named" : "thin", style }, ...rows),
    !named && el("p", { class: "key" },
      `${lines.length} rows in order, from ${lines[0].name} to ${lines[lines.length - 1].name}.`,
      undrawn.length > 0 && ` ${undrawn.length} not drawn, such as ${undrawn[0].name}: ` +
        absenceText(undrawn[0]))];
}

/** Why a line is not drawn. @param {Line} line */
function absenceText({ series, problem, rank, attempt }) {
  if (!series) return problem || "loading";
  return rank === undefined ? "no values are stored"
    : `attempt ${attempt} has no stored records of rank ${rank}`;
}
