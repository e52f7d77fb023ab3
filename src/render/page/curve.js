"use strict";

// How dygraphs is to draw a series. It takes labels for HTML, so it never gets text from a log.

/** @param {Row[]} rows */
function spansMagnitudes(rows) {
  const low = rows.reduce((least, row) => Math.min(least, row.min ?? Infinity), Infinity);
  return low > 0 && rows.some((row) => (row.max ?? 0) > 50 * low);
}

/**
 * Every row and the onset, which may lie past this metric's last value.
 * @param {Series} series @param {AttemptView} attempt
 * @returns {[number, number]}
 */
function wholeRange(series, attempt) {
  const ends = [series.rows[0].x, series.rows[series.rows.length - 1].x];
  const window = onsetWindow(series, attempt) ?? [];
  ends.push(...window.filter(Number.isFinite));
  const [min, max] = [Math.min(...ends), Math.max(...ends)];
  const margin = max > min ? (max - min) / 100 : 1;
  return [min - margin, max + margin * (window[1] === Infinity ? 4 : 1)];
}

/**
 * The mean inside its band, and both extremes as lines, since a band one point wide is too faint.
 * @param {Series} series @param {boolean} logScale
 * @returns {any[]}
 */
function curveData({ rows }, logScale) {
  return rows.map(({ x, min, mean, max }) => {
    const band = [min, mean, max].map((v) => (v === null || (logScale && v <= 0) ? null : v));
    const [low, middle, high] = band;
    return [x, [low, low, low], [high, high, high], low === null ? [middle, middle, middle] : band];
  });
}

/**
 * @param {Series} series @param {boolean} logScale
 * @returns {import("dygraphs").dygraphs.Options}
 */
function curveOptions(series, logScale) {
  const extreme = { color: colour("extreme"), strokeWidth: 0.8, highlightCircleSize: 0 };
  return {
    labels: ["x", "min", "max", "mean"],
    series: { min: extreme, max: extreme, mean: { color: colour("curve"), strokeWidth: 1.6 } },
    customBars: true,
    fillAlpha: 0.18,
    drawPoints: series.rows.length <= 60,
    pointSize: 1.5,
    logscale: logScale,
    legend: "never",
    yRangePad: 22,
    gridLineColor: colour("grid"),
    gridLineWidth: 1,
    axisLineColor: colour("rule"),
    axisLabelFontSize: 12,
    axes: {
      x: {
        axisLabelWidth: 76,
        drawGrid: false,
        ticker: (min, max, pixels) => ticksOf(series, min, max, pixels),
      },
      y: {
        axisLabelWidth: 56,
        pixelsPerLabel: 40,
        axisLabelFormatter: (value) => numberText(Number(value)),
      },
    },
  };
}
