"use strict";

// Which value the pointer or the keyboard means. There are more rows than pixels, so the nearest in
// x alone would hardly ever be a spike.

/** @typedef {{line: DrawnLine, row: Row, value: number | null}} Reading Null is not finite. */

const POINTER_REACH = 10; // Pixels to each side.

/** @param {DrawnLine} line @param {Projection} to @param {Span} span */
function rowsWithin({ series }, to, [min, max]) {
  const span = /** @type {Span} */ ([Math.max(min, to.span[0]), Math.min(max, to.span[1])]);
  return rowsAround(series.rows, span).filter(({ x }) => x >= span[0] && x <= span[1]);
}

/**
 * What is drawn nearest to a point. Values that are not finite lie along the top.
 * @param {DrawnLine[]} lines @param {Projection} to @param {number} left @param {number} top
 * @returns {Reading | null}
 */
function readingAt(lines, to, left, top) {
  /** @type {Reading | null} */
  let best = null;
  let least = Infinity;
  /** @param {Reading} reading @param {number} above Pixels from the point. */
  const offer = (reading, above) => {
    // Height counts for more, so that any part of a spike wins over the plain rows beside it.
    const distance = Math.hypot(to.left(reading.row.x) - left, 2 * above);
    if (distance < least) [best, least] = [reading, distance];
  };
  for (const line of lines) {
    const near = rowsWithin(line, to, [to.x(left - POINTER_REACH), to.x(left + POINTER_REACH)]);
    for (const row of near.length > 0 ? near : [nearestRow(line.series.rows, to.x(left))]) {
      const band = bandOf(row, to.logScale);
      if (row.nonfinite > 0) offer({ line, row, value: null }, Math.max(0, top - to.area.y));
      if (band) {
        const [bottom, peak] = [to.top(band[0]), to.top(band[2])];
        offer({ line, row, value: band[2] }, Math.max(0, peak - top, top - bottom));
      } else if (row.max !== null) {
        offer({ line, row, value: row.max }, to.area.y + to.area.h - top);
      }
    }
  }
  return best;
}

/**
 * The most telling value in the next fiftieth of the view, so that no step passes over a spike.
 * @param {DrawnLine} line @param {Projection} to @param {number} from @param {number} direction
 * @returns {Reading | null}
 */
function readingAfter(line, to, from, direction) {
  const stride = (to.span[1] - to.span[0]) / 50;
  const cellOf = (/** @type {number} */ x) => Math.floor((x - to.span[0]) / stride);
  const ahead = rowsWithin(line, to, to.span)
    .filter((row) => direction * (cellOf(row.x) - cellOf(from)) > 0);
  const next = ahead.at(direction > 0 ? 0 : -1);
  if (!next) return null;
  const row = ahead.filter(({ x }) => cellOf(x) === cellOf(next.x))
    .reduce((a, b) => ((b.max ?? -Infinity) > (a.max ?? -Infinity) ? b : a));
  return { line, row, value: row.max };
}

/** @param {Reading} reading */
function readingText({ line, row, value }) {
  if (value === null || row.nonfinite === 0) return rowText(row, line.stepWord);
  const count = row.count - row.nonfinite;
  return rowText({ ...row, ...row.peak, nonfinite: 0, count }, line.stepWord);
}
