"use strict";

/** The values of one line, with detail where the chart is zoomed. */
class Feed {
  /** @type {Series | null} */ series = null;
  problem = "";

  /** @type {Series | null} */ #overview = null;
  #loaded = { at: 0, version: "", zoom: "" };
  #changedAt = 0;
  #unanswered = false;

  /** @param {Source} source @param {Subject} subject @param {SeriesQuery} query */
  constructor(source, subject, query) {
    this.source = source;
    this.subject = subject;
    this.query = query;
  }

  get isNew() {
    return this.#loaded.at === 0;
  }

  /** Whether the reader is waiting for it. @param {Span | null} zoom */
  isAwaited(zoom) {
    return this.isNew || this.#loaded.zoom !== String(zoom);
  }

  /** Storage follows the verdict, so a quiet series is asked for again, after ever longer waits. */
  get mayBeStale() {
    const { at, version } = this.#loaded;
    if (this.source.written) return false;
    return this.#unanswered || version !== this.subject.version ||
      Date.now() - at > 2 * (at - this.#changedAt) + 500;
  }

  /** @param {Span | null} zoom */
  async load(zoom) {
    const kept = this.isAwaited(zoom) ? this.#overview : null;
    const now = Date.now();
    const { run, version } = this.subject;
    if (!kept && version !== this.#loaded.version) this.#changedAt = now;
    this.#loaded = { ...(kept ? this.#loaded : { at: now, version }), zoom: String(zoom) };
    try {
      const overview = kept ?? (await this.source.series(run, this.query));
      if (valuesIn(overview) !== valuesIn(this.#overview)) this.#changedAt = now;
      this.series = zoom && !overview.exact ? await this.#withDetail(overview, zoom) : overview;
      this.#overview = overview;
      this.#unanswered = false;
      this.problem = "";
    } catch (problem) {
      // What was drawn is still true while the daemon is away.
      this.#unanswered = !(problem instanceof NotHeld);
      if (!this.#unanswered) this.series = this.#overview = null;
      this.problem = messageOf(problem);
    }
  }

  /** @param {Series} overview @param {Span} zoom */
  async #withDetail(overview, [min, max]) {
    const { rows } = overview;
    const before = firstIndex(rows, (row) => row.x < min) - 1;
    const after = firstIndex(rows, (row) => row.x <= max);
    const open = { epoch: null, step: null };
    const range = { from: rows[before] ?? open, to: rows[after].x > max ? rows[after] : open };
    const detail = (await this.source.series(this.subject.run, { ...this.query, ...range })).rows;
    if (detail.length === 0) return overview;
    const early = rows.filter((row) => row.x < detail[0].x);
    const late = rows.filter((row) => row.x > detail[detail.length - 1].x);
    return { ...overview, rows: [...early, ...detail, ...late] };
  }
}

/** @param {Series | null} series */
function valuesIn(series) {
  return series?.rows.reduce((sum, row) => sum + row.count, 0);
}

// The daemon has one thread for series and a short queue, so more at once would gain nothing.
const REQUESTS_AT_ONCE = 4;

/** Keeps the feeds of one chart up to date, at a pace that spares the job's node. */
class Feeds {
  /** @type {Map<string, Feed>} */ #feeds = new Map();
  /** @type {Span | null} */ #zoom = null;
  #loading = false;
  #restUntil = 0;

  /** @param {Source} source @param {() => void} onload */
  constructor(source, onload) {
    this.source = source;
    this.onload = onload;
  }

  /** @returns {Line[]} */
  get lines() {
    return [...this.#feeds.values()]
      .map(({ subject, series, problem }) => ({ ...subject, series, problem }));
  }

  /** @param {Subject[]} subjects @param {Partial<Metric>} metric @param {Span | null} zoom */
  want(subjects, metric, zoom) {
    const points = subjects.length === 1 ? 2000 : subjects.length <= 32 ? 1000 : 200;
    this.#zoom = zoom;
    this.#feeds = new Map(subjects.map((subject) => {
      const query = { attempt: subject.attempt, rank: subject.rank, ...metric, points };
      const key = JSON.stringify([subject.run.url, query]);
      const feed = this.#feeds.get(key) ?? new Feed(this.source, subject, query);
      feed.subject = subject;
      return [key, feed];
    }));
    this.#load();
  }

  async #load() {
    if (this.#loading) return;
    this.#loading = true;
    const started = Date.now();
    const stale = new Set(started < this.#restUntil ? []
      : [...this.#feeds.values()].filter((feed) => feed.mayBeStale));
    /** The reader may choose otherwise at any time, so this is worked out afresh. */
    const due = () => {
      const feeds = [...this.#feeds.values()];
      const awaited = feeds.filter((feed) => feed.isAwaited(this.#zoom));
      return (awaited.length ? awaited : feeds.filter((feed) => stale.has(feed)))
        .slice(0, REQUESTS_AT_ONCE);
    };
    let [spent, shownAt] = [0, started];
    try {
      for (let batch = due(); batch.length > 0; batch = due()) {
        const began = Date.now();
        await Promise.all(batch.map((feed) => feed.load(this.#zoom)));
        for (const feed of batch) stale.delete(feed);
        // A request that got no answer cost the node nothing.
        if (batch.some((feed) => !feed.problem)) spent += Date.now() - began;
        if (due().length > 0 && Date.now() - shownAt < 1000) continue;
        this.onload();
        shownAt = Date.now();
      }
    } finally {
      this.#loading = false;
    }
    // An open page may use at most a tenth of one of the job's cores.
    if (spent > 0) this.#restUntil = Date.now() + 9 * spent;
  }
}
