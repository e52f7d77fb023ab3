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
 * The mean inside its band, and both extremes as lines, since a band one point wide is too faint.
 * @param {Row[]} rows @param {boolean} logScale
 * @returns {any[]}
 */
function curveData(rows, logScale) {
  return rows.map((row) => {
    const band = bandOf(row, logScale) ?? [null, null, null];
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
  const [low, high] = extremesOf(rows, logScale);
  return {
    labels: ["x", "min", "max", "mean"],
    series: { min: extreme, max: extreme, mean: { color: colour("curve"), strokeWidth: 1.6 } },
    customBars: true,
    fillAlpha: 0.18,
    drawPoints: rows.length <= 60,
    pointSize: 1.5,
    logscale: logScale,
    valueRange: low <= high ? [low, high] : [1, 10],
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
    this.heights = graph.yAxisRange().map((value) => this.#height(value));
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
    return this.area.y + (this.area.h * (high - this.#height(value))) / (high - low);
  }

  /** @param {number} value */
  #height(value) {
    return this.logScale ? Math.log10(value) : value;
  }
}
