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

/**
 * What came before the first value or after the last is drawn there, since the axis ends with them.
 * @param {Series} series @param {AttemptView} attempt
 */
function eventMarks(series, attempt) {
  const onset = onsetWindow(series, attempt)?.filter(Number.isFinite) ?? [];
  const first = Math.min(series.rows[0].x, ...onset);
  const last = Math.max(series.rows[series.rows.length - 1].x, ...onset);
  return attempt.marks.map(({ kind, at, text, label }) =>
    ({ x: Math.max(first, Math.min(xOf(series, at), last)), kind, label, text: () => text }));
}

/**
 * Draws a line with its word for each mark that has one. The words stand one above the other, below
 * that of the onset.
 * @param {CanvasRenderingContext2D} canvas @param {Dygraph} graph
 * @param {{x: number, kind: string, label: string}[]} marks
 */
function labelMarks(canvas, graph, marks) {
  const area = graph.getArea();
  canvas.save();
  canvas.font = "600 12px system-ui, sans-serif";
  marks.filter(({ label }) => label).reverse().forEach(({ x, kind, label }, index) => {
    const left = graph.toDomXCoord(x) ?? 0;
    if (left < area.x || left > area.x + area.w) return;
    canvas.fillStyle = colour(kind.includes("chosen") ? "good" : "bad");
    for (let top = 0; top < area.h; top += 7) canvas.fillRect(left - 0.75, area.y + top, 1.5, 4);
    const fitsLeft = left - canvas.measureText(label).width - 6 > area.x;
    canvas.textAlign = fitsLeft ? "right" : "left";
    canvas.fillText(label, left + (fitsLeft ? -6 : 6), area.y + 29 + 16 * index);
  });
  canvas.restore();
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
  ["origin", "origin"],
  ["failure", "failure"],
  ["checkpoint usable chosen", "resume here"],
  ["checkpoint", "checkpoint, not scanned"],
  ["checkpoint late", "saved too late, not scanned"],
  ["checkpoint usable", "usable checkpoint"],
  ["checkpoint unusable", "unusable checkpoint"],
];
