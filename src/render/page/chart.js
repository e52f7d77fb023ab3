"use strict";

// Above this many records, a live chart starts with one rank, to spare the job's node.
const MOST_RECORDS_FOR_ALL_RANKS = 2e6;

/** One metric of one attempt against the step, with its controls. */
class Chart {
  /** @type {Dygraph | null} */ #graph = null;
  /** @type {Series | null} */ #overview = null;
  /** @type {Series | null} The overview, with detail where it is zoomed. */ #shown = null;
  /** @type {Metric | null} */ #chosen = null;
  /** @type {[number, number] | null} */ #zoom = null;
  #scaleChosen = false;
  #rankChosen = false;
  #request = 0; // Only the latest request's answer is drawn.
  #staleUntil = 0;
  #restUntil = 0;

  #metric = el("select", { id: "metric", "aria-label": "Metric" });
  #rank = el("input", { id: "rank", type: "number", min: "0", placeholder: "all" });
  #rankLabel = el("label", {}, "rank", this.#rank);
  #log = el("input", { id: "log-scale", type: "checkbox" });
  #toOnset = el("button", { id: "to-onset" }, "Zoom to onset");
  #reset = el("button", { id: "reset-zoom", disabled: "" }, "Show all");
  #readout = el("p", { id: "readout" });
  #plot = el("div", { id: "plot" });
  #topLane = el("div", { id: "nonfinite", class: "lane" });
  #bottomLane = el("div", { id: "events", class: "lane" });
  #axisTitle = el("span", { id: "axis-title" });
  #key = el("span", { class: "key" });
  #figure = el("figure", {}, this.#topLane, this.#plot, this.#bottomLane,
    el("figcaption", {}, this.#axisTitle, this.#key));

  element = el("section", { id: "chart" },
    el("div", { class: "controls" }, this.#metric, this.#rankLabel,
      el("label", {}, this.#log, "log scale"), el("span", { class: "fill" }), this.#toOnset,
      this.#reset),
    this.#readout, this.#figure);

  /** @param {SeriesSource} source @param {View} view @param {AttemptView} attempt */
  constructor(source, view, attempt) {
    this.source = source;
    this.view = view;
    this.attempt = attempt;
    this.#metric.onchange = () => {
      this.#chosen = this.#overview?.metrics[this.#metric.selectedIndex] ?? null;
      this.#scaleChosen = false;
      this.#load();
    };
    this.#rank.onchange = () => {
      this.#rankChosen = true;
      this.#load();
    };
    this.#log.onchange = () => {
      this.#scaleChosen = true;
      this.#draw();
    };
    this.#toOnset.onclick = () => this.#zoomToOnset();
    this.#reset.onclick = () => this.#setZoom(null);
    this.#figure.onmousemove = (event) => this.#readAt(event);
    this.#figure.onmouseleave = () => this.#describe();
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#draw();
    this.#staleUntil = Date.now() + 3000;
  }

  /** @param {View} view @param {AttemptView} attempt */
  update(view, attempt) {
    // Storage follows the verdict, so the series is asked for a little longer than it changes.
    if (JSON.stringify(attempt) !== JSON.stringify(this.attempt)) {
      this.#staleUntil = Math.max(Date.now(), this.#restUntil) + 3000;
    }
    this.view = view;
    this.attempt = attempt;
    this.#rankLabel.hidden = !this.source.live || attempt.workers < 2 ||
      attempt.telling_rank === null;
    this.#toOnset.hidden = !attempt.onset && !attempt.last_finite;
    if (this.source.live && !this.#rankChosen && attempt.records > MOST_RECORDS_FOR_ALL_RANKS) {
      this.#rank.value = String(attempt.telling_rank ?? "");
    }
    const stale = Date.now() < this.#staleUntil || !this.#overview?.rows.length;
    // Redrawing would end a drag.
    if (stale && Date.now() >= this.#restUntil && !this.#plot.matches(":active")) this.#load();
  }

  destroy() {
    this.#request++;
    this.#graph?.destroy();
  }

  /** @param {{keepOverview?: boolean}} options */
  async #load({ keepOverview = false } = {}) {
    const request = ++this.#request;
    const started = Date.now();
    this.#restUntil = Infinity;
    const rank = this.#rank.value === "" ? undefined : Number(this.#rank.value);
    const { metric, phase } = this.#chosen ?? {};
    const query = { attempt: this.attempt.number, rank, metric, phase };
    try {
      const overview = (keepOverview && this.#overview) || (await this.source.series(query));
      const shown = await this.#withDetail(overview, query);
      if (request !== this.#request) return;
      const [now, before] = [overview, this.#overview].map((each) => JSON.stringify(each?.rows));
      if (now !== before) this.#staleUntil = Date.now() + 10 * (Date.now() - started) + 3000;
      this.#overview = overview;
      this.#shown = shown;
      this.#draw();
    } catch (problem) {
      if (request !== this.#request) return;
      this.#overview = this.#shown = null;
      this.#figure.classList.add("empty");
      this.#readout.textContent = `No curve: ${messageOf(problem)}`;
    }
    // An open page may use at most a tenth of one of the job's cores.
    this.#restUntil = Date.now() + 9 * (Date.now() - started);
  }

  /** @param {Series} overview @param {SeriesQuery} query */
  async #withDetail(overview, query) {
    const { rows } = overview;
    if (!this.#zoom || overview.exact) return overview;
    const [min, max] = this.#zoom;
    const before = firstIndex(rows, (row) => row.x < min) - 1;
    const after = firstIndex(rows, (row) => row.x <= max);
    const open = { epoch: null, step: null };
    const to = rows[after].x > max ? rows[after] : open;
    const detail = (await this.source.series({ ...query, from: rows[before] ?? open, to })).rows;
    if (detail.length === 0) return overview;
    const early = rows.filter((row) => row.x < detail[0].x);
    const late = rows.filter((row) => row.x > detail[detail.length - 1].x);
    return { ...overview, rows: [...early, ...detail, ...late] };
  }

  /** @param {[number, number] | null} zoom */
  #setZoom(zoom) {
    this.#zoom = zoom;
    this.#reset.disabled = !zoom;
    this.#draw();
    this.#load({ keepOverview: true });
  }

  #zoomToOnset() {
    const series = this.#shown;
    const window = series?.rows.length && onsetWindow(series, this.attempt);
    if (!series || !window) return;
    const [first, last] = wholeRange(series, this.attempt);
    const [from, to] = window;
    // Without an end to the window, the distance between two records gives the scale.
    const spacing = (last - first) * this.attempt.workers / this.attempt.records;
    const width = Math.max(to === Infinity ? spacing : to - from, 1);
    // A window that is wide already leaves less room for what is around it.
    const lead = Math.min(30 * width, Math.max(width, (last - first) / 5));
    this.#setZoom([Math.max(first, from - lead), Math.min(last, from + width + lead / 3)]);
  }

  #draw() {
    const series = this.#shown;
    if (!series) return;
    this.#listMetrics(series);
    this.#figure.classList.toggle("empty", series.rows.length === 0);
    if (series.rows.length > 0) {
      if (!this.#scaleChosen) this.#log.checked = spansMagnitudes(series.rows);
      const options = {
        ...curveOptions(series, this.#log.checked),
        dateWindow: this.#zoom ?? wholeRange(series, this.attempt),
        zoomCallback: (/** @type {number} */ min, /** @type {number} */ max) =>
          this.#setZoom(this.#graph?.isZoomed("x") ? [min, max] : null),
        underlayCallback: this.#decorate.bind(this),
      };
      const file = curveData(series, this.#log.checked);
      if (this.#graph) this.#graph.updateOptions({ ...options, file });
      else this.#graph = new Dygraph(this.#plot, file, options);
    }
    this.#describe();
  }

  /** @param {Series} series */
  #listMetrics({ metrics, metric, phase, left_out: leftOut }) {
    const names = metrics.map((m) => (m.phase === "train" ? m.metric : `${m.metric} (${m.phase})`));
    if (leftOut) names.push(`${leftOut} more, not in this report`);
    const index = metrics.findIndex((each) => each.metric === metric && each.phase === phase);
    if (names.join() !== [...this.#metric.options].map((option) => option.label).join()) {
      this.#metric.replaceChildren(
        ...names.map((name, i) => el("option", i < metrics.length ? {} : { disabled: "" }, name)));
    }
    if (this.#metric.selectedIndex !== index) this.#metric.selectedIndex = index;
    this.#metric.hidden = names.length === 0;
  }

  /** @param {CanvasRenderingContext2D} canvas @param {unknown} _area @param {any} graph */
  #decorate(canvas, _area, graph) {
    const series = this.#shown;
    if (!series?.rows.length) return;
    const window = onsetWindow(series, this.attempt);
    if (window) shadeOnset(canvas, graph, window);
    fillLane(this.#topLane, graph, nonfiniteMarks(series, this.view.step_word));
    fillLane(this.#bottomLane, graph, eventMarks(series, this.attempt));
    const [min, max] = graph.xAxisRange();
    this.#axisTitle.textContent = axisTitle(series, min, max, this.view.step_word);
    const band = series.rows.some((row) => row.min !== row.max);
    this.#key.replaceChildren(
      ...(band ? [keyItem("line", "mean"), keyItem("band", "lowest to highest")] : []),
      ...MARK_NAMES.filter(([kind]) => this.#figure.querySelector(`.lane [class="symbol ${kind}"]`))
        .map(([kind, name]) => keyItem(kind, name)));
  }

  #describe() {
    const series = this.#shown;
    if (!series) return;
    const hidden = this.#log.checked && series.rows.some((row) => (row.min ?? 1) <= 0);
    this.#readout.textContent = series.rows.length === 0 ? "No values are stored for this choice."
      : `Drag to zoom.${hidden ? " A log scale cannot show zero or less." : ""}`;
  }

  /** @param {MouseEvent} event */
  #readAt(event) {
    const x = this.#graph?.toDataXCoord(event.clientX - this.#plot.getBoundingClientRect().left);
    if (typeof x !== "number" || !this.#shown?.rows.length) return;
    this.#readout.textContent = rowText(nearestRow(this.#shown.rows, x), this.view.step_word);
  }
}
