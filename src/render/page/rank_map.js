"use strict";

const gridScheme = matchMedia("(prefers-color-scheme: dark)");

/** @type {Record<string, string>} */
const SPREAD_TITLES = {
  simultaneous: "Simultaneous: every rank at the same logged step",
  staggered: "Staggered: some ranks first, then others",
  isolated: "Isolated: the other ranks stayed finite",
};

/** @param {MapRow} row @param {{good: number, bad: number}} cell @param {string} place */
function mapCell(row, { good, bad }, place) {
  const counts = { bad, good, "not logged": row.workers - good - bad };
  const parts = Object.entries(counts).filter(([, count]) => count > 0);
  const words = parts.map(([state, count]) => (row.workers > 1 ? `${count} ${state}` : state));
  const shares = parts.map(([state, count]) => {
    const share = el("span", { class: state.replace(" ", "-") });
    share.style.flexGrow = String(count);
    return share;
  });
  const box = el("div", {}, ...shares);
  // Height hints at the number of ranks, yet one among thousands stays visible.
  box.style.height = `${18 + 4 * Math.log2(row.workers)}px`;
  return el("td", { title: `${row.label}, ${place}: ${words.join(", ")}` }, box);
}

/** @param {RankMap} map @param {AttemptView} attempt @param {string} word */
function mapTable({ columns, rows }, attempt, word) {
  const places = columns.map((at) => (at ? positionText(at, word) : "the records between"));
  const onset = attempt.onset && positionText(attempt.onset, word);
  const heads = columns.map((at, index) => {
    if (!at) return el("th", { class: "between" }, "…");
    const earlier = columns.slice(0, index).findLast(Boolean);
    const epoch = at.epoch !== null && at.step !== null && at.epoch !== earlier?.epoch;
    return el("th", places[index] === onset ? { class: "onset" } : {},
      epoch && el("small", {}, `epoch ${at.epoch}`), String(at.step ?? at.epoch));
  });
  const withFates = rows.some((row) => row.fate);
  // A stretch of records is three times as wide as a single one.
  const shares = columns.map((at) => (at ? 1 : 3));
  const whole = shares.reduce((sum, share) => sum + share, 0);
  const room = withFates ? 65 : 100;
  heads.forEach((head, index) => (head.style.width = `${(room * shares[index]) / whole}%`));
  const lines = rows.map((row) => el("tr", {},
    el("th", { title: row.label },
      row.named && el("b", { class: "tag" }, row.tag),
      row.workers > 1 ? counted(row.workers, row.ranges.length ? "rank" : "worker") : row.label,
      row.workers > 1 && row.ranges.length > 0 && el("small", {}, row.label.replace("ranks ", ""))),
    ...row.cells.map((cell, index) => mapCell(row, cell, places[index])),
    withFates && el("td", { class: row.named ? "fate named" : "fate" }, row.fate)));
  const unit = columns.some((at) => at?.step === null) ? "epoch" : word;
  return el("table", { class: "map" }, el("tr", {}, el("th", {}, unit), ...heads), ...lines);
}

/**
 * A square for each rank, in order, which shows whether the bad ones are neighbours.
 * @param {MapRow[]} rows
 */
function rankGrid(rows) {
  const tags = new Set(rows.map((row) => row.tag).filter(Boolean));
  const anyNamed = tags.size > 0;
  const ranks = rows.flatMap((row) => {
    const bad = row.cells.some((cell) => cell.bad > 0);
    const later = bad && anyNamed;
    const state = row.named ? "bad" : later ? "later" : bad ? "bad" : "good-cell";
    return row.ranges.flatMap(([first, last]) =>
      Array.from({ length: last - first + 1 }, (_, i) => ({ rank: first + i, state })));
  }).sort((a, b) => a.rank - b.rank);
  const states = new Set(ranks.map(({ state }) => state));
  if (states.size < 2) return [];

  const across = Math.max(64, 2 ** Math.ceil(Math.log2(ranks.length * 4) / 2));
  const size = Math.max(2, 2048 / across);
  const gap = Math.floor(size / 8);
  const canvas = el("canvas", { id: "rank-grid" });
  canvas.width = across * size;
  canvas.height = Math.ceil(ranks.length / across) * size;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  /** @param {number} index */
  const corner = (index) => [(index % across) * size, Math.floor(index / across) * size];
  // Neighbours on one line share a ring.
  const isFirst = (/** @type {number} */ index) => ranks[index]?.state === "bad";
  const joinsPrevious = (/** @type {number} */ index) => index % across > 0 && isFirst(index - 1);
  const rings = [...ranks.keys()].filter((index) => isFirst(index) && !joinsPrevious(index));
  const paint = () => {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    for (const state of states) {
      pen.fillStyle = colour(state);
      ranks.forEach((each, index) => {
        const [x, y] = corner(index);
        if (each.state === state) pen.fillRect(x, y, size - gap, size - gap);
      });
    }
    pen.strokeStyle = colour("text");
    pen.lineWidth = 3;
    for (const start of rings.length <= 8 ? rings : []) {
      let end = start + 1;
      while (isFirst(end) && joinsPrevious(end)) end++;
      const [x, y] = corner(start);
      pen.beginPath();
      pen.roundRect(x - 12, y - 12, (end - start) * size - gap + 24, size - gap + 24, 16);
      pen.stroke();
    }
  };
  paint();
  gridScheme.onchange = paint;
  canvas.onmousemove = ({ offsetX, offsetY }) => {
    const side = canvas.clientWidth / across;
    const under = ranks[Math.floor(offsetY / side) * across + Math.floor(offsetX / side)];
    canvas.title = under ? `rank ${under.rank}` : "";
  };
  return [canvas, el("p", { class: "key" },
    el("span", {}, `every rank in order, ${across} to a line`),
    anyNamed && keyItem("cell bad", [...tags].join(" or ")),
    states.has("later") && keyItem("cell later", "went bad later"))];
}

/**
 * @param {AttemptView} attempt @param {string} stepWord
 * @returns {Child[]}
 */
function rankMap(attempt, stepWord) {
  const { map } = attempt;
  if (!map?.rows.length) return [];
  const large = map.rows.reduce((sum, row) => sum + row.workers, 0) > 16;
  const stopped = ["STALLED", "CRASHED"].includes(attempt.headline);
  const title = stopped ? "How far each got" : SPREAD_TITLES[map.spread];
  const table = mapTable(map, attempt, stepWord);
  const states = ["good", "bad", "not-logged"].filter((state) => table.querySelector(`.${state}`));
  return [
    el("h2", {}, "Ranks", el("small", {}, title ?? null)),
    el("div", { class: "scrolls" }, table),
    el("p", { class: "key" },
      ...states.map((state) => keyItem(`cell ${state}`, state.replace("-", " ")))),
    ...(large ? rankGrid(map.rows) : []),
  ];
}
