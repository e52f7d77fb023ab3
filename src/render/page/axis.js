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
 * Where a place lies among rows that share its epoch, or between two epochs. Only a line tells such
 * rows apart; without one, it is after them all.
 * @param {Row[]} rows @param {Place} place
 */
function xWithoutStep(rows, { epoch, line }) {
  const isLater = (/** @type {Row} */ row) => epoch !== null && (row.epoch ?? epoch) > epoch;
  const last = rows[rows.length - 1];
  const end = isLater(last) ? firstIndex(rows, (row) => !isLater(row)) : rows.length;
  const begin = epoch === null ? 0 : firstIndex(rows, (row) => (row.epoch ?? epoch) < epoch);
  const own = rows.slice(begin, end).filter((row) => epoch === null || row.epoch === epoch);
  if (own.length > 0) {
    const logged = own.find((row) => line !== undefined && row.line === line) ??
      own.findLast((row) => (row.line ?? 0) <= (line ?? Infinity));
    return (logged ?? own[0]).x;
  }
  const [before, after] = [rows[end - 1], rows[end]];
  if (!before || !after || epoch === null || before.epoch === null || after.epoch === null) {
    return (before ?? after).x;
  }
  return before.x + ((after.x - before.x) * (epoch - before.epoch)) / (after.epoch - before.epoch);
}

/**
 * Where a place lies on the axis. Within an epoch, x and the step differ by a constant.
 * @param {Series} series @param {Place} place
 */
function xOf({ rows, axis }, place) {
  if (axis === "step" && place.step !== null) return place.step;
  if (axis === "record" || place.step === null) return xWithoutStep(rows, place);
  const index = firstIndex(rows, (row) => isBefore(row, place));
  for (const row of [rows[index], rows[index - 1]]) {
    if (row?.epoch === place.epoch && row.step !== null) return row.x + place.step - row.step;
  }
  return rows[index].x;
}

/** The least of 1, 2, 5, 10, 20 and so on, or a fraction of one, that is no less. */
function roundUp(/** @type {number} */ rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/**
 * The first and last epoch in view, or null where there are not two to put ticks at.
 * @param {Row[]} rows @param {number} min @param {number} max
 */
function epochsInView(rows, min, max) {
  const [first, last] = [min, max].map((x) => nearestRow(rows, x).epoch);
  return first === null || last === null || first === last ? null : [first, last];
}

/**
 * For a log without steps: round epochs, each at the first record that has reached it.
 * @param {Row[]} rows @param {number[]} epochs @param {number} room Between two ticks, in x.
 * @param {number} width Of the view, in x.
 */
function epochTicks(rows, [first, last], room, width) {
  // Ticks are no finer than the epochs that the log prints.
  const finest = rows.reduce((least, row, index) => {
    const gap = (row.epoch ?? NaN) - (rows[index - 1]?.epoch ?? NaN);
    return gap > 0 ? Math.min(least, gap) : least;
  }, Math.abs(last - first));
  const spacing = roundUp(Math.max(((last - first) * room) / width, 0.999 * finest));
  /** @type {{v: number, label: string}[]} */
  const ticks = [];
  for (let count = Math.ceil(first / spacing - 1e-9); count <= last / spacing + 1e-9; count++) {
    const epoch = Number((count * spacing).toPrecision(12));
    const row = rows[firstIndex(rows, (each) => (each.epoch ?? epoch) < epoch)];
    const v = row.epoch === epoch ? row.x : xWithoutStep(rows, { epoch, step: null });
    if (v - (ticks.at(-1)?.v ?? -Infinity) >= 0.6 * room) ticks.push({ v, label: String(epoch) });
  }
  return ticks;
}

/**
 * Round ticks in the log's own numbers: where the step restarts, so do they.
 * @param {Series} series @param {number} min @param {number} max @param {number} pixels
 */
function ticksOf({ rows, axis }, min, max, pixels) {
  const rough = Math.max(1, ((max - min) * 80) / pixels);
  const epochs = axis === "record" && epochsInView(rows, min, max);
  if (epochs) return epochTicks(rows, epochs, rough, max - min);
  const spacing = roundUp(rough);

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
      const label = step === 0 && start.epoch !== null ? `epoch ${Number(start.epoch)}` : step;
      ticks.push({ v, label: String(label) });
    }
  });
  return ticks;
}

/** @param {Series} series @param {number} min @param {number} max @param {string} stepWord */
function axisTitle({ rows, axis }, min, max, stepWord) {
  if (axis === "step") return stepWord;
  const first = nearestRow(rows, min).epoch;
  if (axis === "record") {
    if (epochsInView(rows, min, max)) return "epoch";
    return first === null ? "record" : `record, all in epoch ${first}`;
  }
  const last = nearestRow(rows, max).epoch;
  return first === last ? `${stepWord} in epoch ${first}` : `${stepWord} within each epoch`;
}
