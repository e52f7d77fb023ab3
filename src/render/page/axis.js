"use strict";

/**
 * Whether `a` is certainly before `b`. A missing part proves nothing.
 * @param {LogPosition} a @param {LogPosition} b
 */
function isBefore(a, b) {
  if (a.epoch !== null && b.epoch !== null && a.epoch !== b.epoch) return a.epoch < b.epoch;
  return a.step !== null && b.step !== null && a.step < b.step;
}

/**
 * The first row for which `early` is false, or the last row.
 * @param {Row[]} rows @param {(row: Row) => boolean} early
 */
function firstIndex(rows, early) {
  let low = 0;
  let high = rows.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (early(rows[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {Row[]} rows @param {number} x */
function nearestRow(rows, x) {
  const index = firstIndex(rows, (row) => row.x < x);
  return index > 0 && x - rows[index - 1].x < rows[index].x - x ? rows[index - 1] : rows[index];
}

/**
 * Where a position lies on the axis. Within an epoch, x and the step differ by a constant.
 * @param {Series} series @param {LogPosition} position
 */
function xOf({ rows, axis }, position) {
  if (axis === "step" && position.step !== null) return position.step;
  const index = firstIndex(rows, (row) => isBefore(row, position));
  for (const row of [rows[index], rows[index - 1]]) {
    if (row?.epoch === position.epoch && row.step !== null && position.step !== null) {
      return row.x + position.step - row.step;
    }
  }
  return rows[index].x;
}

/**
 * Round ticks in the log's own numbers: where the step restarts, so do they.
 * @param {Series} series @param {number} min @param {number} max @param {number} pixels
 */
function ticksOf({ rows, axis }, min, max, pixels) {
  const rough = Math.max(1, ((max - min) * 80) / pixels);
  const power = 10 ** Math.floor(Math.log10(rough));
  const spacing = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);

  /** @type {{x: number, epoch: number | null}[]} */
  const starts = axis === "total_steps" ? [] : [{ x: 0, epoch: null }];
  for (const row of axis === "total_steps" ? rows : []) {
    const x = row.x - (row.step ?? 0);
    if (x !== starts.at(-1)?.x) starts.push({ x, epoch: row.epoch });
  }
  // The last epoch gets no ticks for which the one before it had no room.
  const [before, last] = starts.slice(-2);
  const limit = last && min <= before.x ? 2 * last.x - before.x : Infinity;
  /** @type {{v: number, label: string}[]} */
  const ticks = [];
  starts.forEach((start, index) => {
    const end = Math.min(max, (starts[index + 1]?.x ?? limit) - 0.8 * rough);
    const first = Math.max(0, Math.ceil((min - start.x) / spacing)) * spacing;
    for (let count = 0; count < 50; count++) {
      const step = first + count * spacing;
      const v = start.x + step;
      if (v > (step === 0 ? max : end)) break;
      if (v - (ticks.at(-1)?.v ?? -Infinity) < 0.8 * rough) continue;
      const counting = axis === "record" ? nearestRow(rows, v).epoch : null;
      const label = step === 0 && start.epoch !== null ? `epoch ${Number(start.epoch)}` : step;
      ticks.push({ v, label: counting === null ? String(label) : numberText(counting) });
    }
  });
  return ticks;
}

/** @param {Series} series @param {number} min @param {number} max @param {string} stepWord */
function axisTitle({ rows, axis }, min, max, stepWord) {
  if (axis === "step") return stepWord;
  const first = nearestRow(rows, min).epoch;
  if (axis === "record") return first === null ? "record" : "epoch";
  const last = nearestRow(rows, max).epoch;
  return first === last ? `${stepWord} in epoch ${first}` : `${stepWord} within each epoch`;
}
