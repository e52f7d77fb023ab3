"use strict";

// What the chart shows beside the curve. dygraphs itself leaves NaN out.

/**
 * The stretch of x in which the run went bad, or null. It has no end when the onset has no step.
 * @param {Series} series @param {AttemptView} attempt
 * @returns {[number, number] | null}
 */
function onsetWindow(series, { onset, last_finite: good }) {
  const from = good ?? onset;
  if (!from) return null;
  return [xOf(series, from), onset ? xOf(series, onset) : Infinity];
}

/** @param {Row} row @param {string} stepWord */
function rowText(row, stepWord) {
  const place = positionText(row, stepWord) || `record ${row.x}`;
  const rank = row.rank === null ? "" : ` on rank ${row.rank}`;
  if (row.nonfinite > 0) {
    const share = row.count > 1 ? ` (${row.nonfinite} of ${row.count} values not finite)` : "";
    return `${place}: ${row.kind}${row.nonfinite === 1 ? rank : ""}${share}`;
  }
  const greatest = `${place}: ${numberText(row.max ?? NaN)}${rank}`;
  if (row.count === 1) return greatest;
  return `${greatest}, the greatest of ${row.count} (mean ${numberText(row.mean ?? NaN)})`;
}

/**
 * Fills a lane with symbols. One that would cover another of its kind is left out.
 * @param {HTMLElement} lane @param {Dygraph} graph
 * @param {{x: number, kind: string, text: () => string}[]} marks
 */
function fillLane(lane, graph, marks) {
  const [min, max] = graph.xAxisRange();
  const taken = new Map();
  lane.replaceChildren();
  for (const { x, kind, text } of marks) {
    const left = graph.toDomXCoord(x) ?? 0;
    if (x < min || x > max || Math.abs(left - taken.get(kind)) < 7) continue;
    taken.set(kind, left);
    const symbol = el("i", { class: `symbol ${kind}`, title: text() });
    symbol.style.left = `${left}px`;
    lane.append(symbol);
  }
}

/** @param {Series} series @param {string} stepWord */
function nonfiniteMarks(series, stepWord) {
  return series.rows
    .filter((row) => row.nonfinite > 0)
    .map((row) => ({
      x: row.x,
      kind: row.kind === "nan" ? "nan" : "inf",
      text: () => rowText(row, stepWord),
    }));
}

/** @param {Series} series @param {AttemptView} attempt */
function eventMarks(series, attempt) {
  return attempt.marks
    .map(({ kind, at, text }) => ({ x: xOf(series, at), kind, text: () => text }));
}

/**
 * @param {CanvasRenderingContext2D} canvas @param {Dygraph} graph
 * @param {[number, number]} window
 */
function shadeOnset(canvas, graph, window) {
  const area = graph.getArea();
  const [from, to] = window.map((x) => graph.toDomXCoord(x) ?? 0);
  const left = Math.max(area.x, Math.min(from, to - 4));
  const right = Math.min(area.x + area.w, to);
  if (right <= left) return;
  canvas.save();
  canvas.fillStyle = colour("onset");
  canvas.fillRect(left, area.y, right - left, area.h);
  canvas.fillStyle = colour("bad");
  if (right === to) canvas.fillRect(to - 0.75, area.y, 1.5, area.h);
  canvas.font = "600 12px system-ui, sans-serif";
  const fitsRight = right + 50 < area.x + area.w;
  canvas.textAlign = fitsRight ? "left" : "right";
  const label = to === Infinity ? "onset after this" : "onset";
  canvas.fillText(label, fitsRight ? right + 6 : left - 6, area.y + 13);
  canvas.restore();
}

const MARK_NAMES = [
  ["nan", "NaN"],
  ["inf", "Inf"],
  ["precursor", "precursor"],
  ["checkpoint", "checkpoint"],
  ["checkpoint usable", "usable checkpoint"],
  ["checkpoint unusable", "unusable checkpoint"],
];
