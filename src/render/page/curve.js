"use strict";

// How dygraphs is to draw a series. It takes labels for HTML, so it never gets text from a log.

/**
 * The lowest and highest value that a scale can show.
 * @param {Row[]} rows @param {boolean} logScale
 * @returns {Span}
 */
function extremesOf(rows, logScale) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of rows) {
    for (const value of bandOf(row, logScale) ?? []) {
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
  }
  return [low, high];
}

/**
 * The lowest value, the mean and the highest. One that a log scale cannot show gives way to the
 * next, so that a zero does not hide a spike beside it.
 * @param {Row} row @param {boolean} logScale
 */
function bandOf({ min, mean, max }, logScale) {
  if (min === null || mean === null || max === null || (logScale && max <= 0)) return null;
  const middle = logScale && mean <= 0 ? max : mean;
  return [logScale && min <= 0 ? middle : min, middle, max];
}

/** @param {Row[]} rows */
function spansMagnitudes(rows) {
  const [low, high] = extremesOf(rows, false);
  return low > 0 && high > 50 * low;
}

/**
 * The rows of a stretch of the axis, and one more on each side.
 * @param {Row[]} rows @param {Span} span
 */
function rowsAround(rows, [min, max]) {
  const first = Math.max(0, firstIndex(rows, (row) => row.x < min) - 1);
  return rows.slice(first, firstIndex(rows, (row) => row.x <= max) + 1);
}

/**
 * Every row and every onset, which may lie past this metric's last value.
 * @param {DrawnLine[]} lines @param {Span | null} onset
 * @returns {Span}
 */
function wholeRange(lines, onset) {
  const ends = lines.flatMap(({ series: { rows }, fate }) =>
    [rows[0].x, rows[rows.length - 1].x, fate.mark?.x ?? rows[0].x]);
  ends.push(...(onset ?? []).filter(Number.isFinite));
  const [min, max] = [Math.min(...ends), Math.max(...ends)];
  const margin = max > min ? (max - min) / 100 : 1;
  return [min - margin, max + margin * (onset?.[1] === Infinity ? 4 : 1)];
}

/**
 * dygraphs is given logarithms, as its own log scale overflows on a loss that has exploded.
 * @param {number} value @param {boolean} logScale
 */
function heightOf(value, logScale) {
  return logScale ? Math.log10(value) : value;
}

/**
 * Round values for a log scale.
 * @param {number} low @param {number} high Both are logarithms.
 * @param {number} pixels
 */
function logTicks(low, high, pixels) {
  const room = (30 * (high - low)) / pixels; // Between two ticks, in powers of ten.
  /** Multiples of a round number, at least `rough` apart. */
  const multiples = (/** @type {number[]} */ [from, to], /** @type {number} */ rough) => {
    const spacing = roundUp(rough);
    const first = Math.ceil(from / spacing);
    return Array.from({ length: Math.min(20, Math.floor(to / spacing) - first + 1) },
      (_, index) => (first + index) * spacing);
  };
  const values = high - low < 1
    ? multiples([10 ** low, 10 ** high], 10 ** high - 10 ** (high - room))
    : multiples([Math.floor(low), high], Math.max(1, room))
      .flatMap((power) => (room < 0.35 ? [1, 2, 5] : [1]).map((factor) => factor * 10 ** power));
  return values.map((value) => ({ v: Math.log10(value), label: numberText(value) }))
    .filter(({ v }) => v >= low && v <= high);
}

/**
 * The mean inside its band, and both extremes as lines, since a band one point wide is too faint.
 * @param {Row[]} rows @param {boolean} logScale
 * @returns {any[]}
 */
function curveData(rows, logScale) {
  return rows.map((row) => {
    const band = bandOf(row, logScale)?.map((value) => heightOf(value, logScale)) ??
      [null, null, null];
    const [low, , high] = band;
    return [row.x, [low, low, low], [high, high, high], band];
  });
}

/**
 * @param {Series} ruler The series that gives the ticks.
 * @param {Row[]} rows Those in view, of all lines.
 * @param {boolean} logScale
 * @returns {import("dygraphs").dygraphs.Options}
 */
function curveOptions(ruler, rows, logScale) {
  const extreme = { color: colour("extreme"), strokeWidth: 1 };
  const [low, high] = extremesOf(rows, logScale).map((value) => heightOf(value, logScale));
  const margin = logScale && low === high ? 0.05 : 0;
  return {
    labels: ["x", "min", "max", "mean"],
    series: { min: extreme, max: extreme, mean: { color: colour("curve"), strokeWidth: 1.6 } },
    customBars: true,
    fillAlpha: 0.18,
    drawPoints: rows.length <= 60,
    pointSize: 1.5,
    valueRange: low <= high ? [low - margin, high + margin] : [0, 1],
    legend: "never",
    interactionModel: {}, // Its own traps a swipe, and knows no keys.
    yRangePad: 22,
    gridLineColor: colour("grid"),
    gridLineWidth: 1,
    axisLineColor: colour("rule"),
    axisLabelFontSize: 12,
    axes: {
      x: {
        axisLabelWidth: 76,
        drawGrid: false,
        ticker: (min, max, pixels) => ticksOf(ruler, min, max, pixels),
      },
      y: {
        axisLabelWidth: 56,
        pixelsPerLabel: 40,
        ticker: logScale ? logTicks : Reflect.get(Dygraph, "numericTicks"),
        axisLabelFormatter: (value) => numberText(Number(value)),
      },
    },
  };
}

/** From values to pixels. dygraphs looks its options up for each point, which is too slow. */
class Projection {
  /** @param {Dygraph} graph @param {boolean} logScale */
  constructor(graph, logScale) {
    this.area = graph.getArea();
    this.span = graph.xAxisRange();
    this.logScale = logScale;
    this.heights = graph.yAxisRange();
  }

  /** @param {number} x */
  left(x) {
    const [min, max] = this.span;
    return this.area.x + (this.area.w * (x - min)) / (max - min);
  }

  /** @param {number} left */
  x(left) {
    const [min, max] = this.span;
    return min + ((max - min) * (left - this.area.x)) / this.area.w;
  }

  /** @param {number} value */
  top(value) {
    const [low, high] = this.heights;
    return this.area.y + (this.area.h * (high - heightOf(value, this.logScale))) / (high - low);
  }
}

/**
 * Puts a dot on each value that stands far above its neighbours. Its line alone is a hair.
 * @param {CanvasRenderingContext2D} pen @param {Projection} to @param {Row[]} rows
 * @param {string} colour
 */
function dotSpikes(pen, to, rows, colour) {
  const tops = rows.map((row) => to.top(bandOf(row, to.logScale)?.[2] ?? NaN));
  pen.save();
  pen.fillStyle = colour;
  tops.forEach((top, index) => {
    for (let near = index - 8; near <= index + 8; near++) {
      if (near !== index && tops[near] < top + 20) return;
    }
    const left = to.left(rows[index].x);
    if (left < to.area.x || left > to.area.x + to.area.w) return;
    pen.beginPath();
    pen.arc(left, top, 2.5, 0, 2 * Math.PI);
    pen.fill();
  });
  pen.restore();
}
