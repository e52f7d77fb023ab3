"use strict";

/**
 * @typedef {object} Scene
 * @property {Line[]} lines
 * @property {AttemptView | null} attempt Set when all lines are of one attempt.
 * @property {boolean} logScale
 * @property {Span | null} zoom
 */

const KEY_HELP = "Arrow keys read values. + and - zoom, Shift with an arrow pans, 0 shows all.";

/** Draws lines with their marks, and reads out what is pointed at. */
class Plot {
  /** @type {Projection | null} Null while nothing is drawn. */ projection = null;

  /** @type {Dygraph | null} */ #graph = null;
  /** @type {Scene} */ #scene = { lines: [], attempt: null, logScale: false, zoom: null };
  /** @type {(Line | DrawnLine)[]} */ #lines = [];
  /** @type {DrawnLine[]} */ #drawn = [];
  /** @type {Span} */ #whole = [0, 1];
  /** @type {Span | null} */ #onset = null;
  /** @type {Span | null} Where a pan has got to, until it is let go. */ #preview = null;
  /** @type {Reading | null} */ #reading = null;
  /** @type {string | null} What the readout says in place of the hint. */ #read = null;

  #readout = el("p", { id: "readout", "aria-live": "polite" });
  #canvases = el("div");
  #cursor = el("canvas", { id: "cursor" });
  #surface = el("div", {
    id: "plot", tabindex: "0", role: "application", "aria-label": `Chart. ${KEY_HELP}`,
  }, this.#canvases, this.#cursor);
  #topLane = new Lane("nonfinite", "Values that are not finite", (text) => this.#say(text));
  #bottomLane = new Lane("events", "Checkpoints and warnings", (text) => this.#say(text));
  #axisTitle = el("span", { id: "axis-title" });
  #key = el("span", { class: "key" });
  #fates = el("div", { id: "fates" });
  #figure = el("figure", {}, this.#topLane.element, this.#surface, this.#bottomLane.element,
    el("figcaption", {}, this.#axisTitle, this.#key), this.#fates);
  element = el("div", {}, this.#readout, this.#figure);

  /** @param {(zoom: Span | null) => void} onzoom */
  constructor(onzoom) {
    this.onzoom = onzoom;
    this.#surface.append(new Drags(this.#surface, this).band);
    for (const type of /** @type {const} */ (["pointerdown", "pointermove"])) {
      this.#surface.addEventListener(type, (event) => this.#readAt(event));
    }
    this.#fates.onpointermove = (event) => this.#readFate(event);
    this.#surface.onkeydown = (event) => this.#press(event);
    this.#surface.onfocus = () => this.#say(this.#read);
    this.#figure.addEventListener("focusout", () => this.#point(null));
    // A finger leaves as soon as it is lifted.
    this.#figure.onpointerleave = (event) => event.pointerType === "touch" || this.#point(null);
  }

  get isZoomed() {
    return this.#scene.zoom !== null;
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { lines, attempt } = (this.#scene = scene);
    this.#lines = lines.map((line, index) => {
      const { series } = line;
      if (!series?.rows.length) return line;
      const fate = !attempt ? runFate(series, line.run) : rankFate(series, attempt, line.stepWord);
      return { ...line, series, fate, colour: lineColour(index, lines.length) };
    });
    this.#drawn = this.#lines.filter((line) => "fate" in line);
    this.#figure.classList.toggle("empty", this.#drawn.length === 0);
    if (this.#drawn.length > 0) this.#drawGraph();
    else this.projection = null;
    this.#say(this.#read);
  }

  destroy() {
    this.#graph?.destroy();
  }

  /** @param {Span | null} span */
  preview(span) {
    this.#preview = span && this.#inside(span);
    if (this.projection) this.#drawGraph();
  }

  /** @param {Span | null} span */
  zoomTo(span) {
    const zoom = span && this.#inside(span);
    const [first, last] = this.#whole;
    this.onzoom(zoom && zoom[1] - zoom[0] < 0.999 * (last - first) ? zoom : null);
  }

  /** Zooms around the value that is being read, or else the middle. @param {number} factor */
  zoomBy(factor) {
    if (!this.projection) return;
    const [min, max] = this.projection.span;
    const read = this.#reading?.row.x ?? NaN;
    const centre = read >= min && read <= max ? read : (min + max) / 2;
    this.zoomTo([centre - (centre - min) / factor, centre + (max - centre) / factor]);
  }

  zoomToOnset() {
    const { attempt } = this.#scene;
    if (!attempt || !this.#onset) return;
    const [first, last] = this.#whole;
    const [from, to] = this.#onset;
    // Without an end to the window, the distance between two records gives the scale.
    const spacing = (last - first) * attempt.workers / attempt.records;
    const width = Math.max(to === Infinity ? spacing : to - from, 1);
    // A window that is wide already leaves less room for what is around it.
    const lead = Math.min(30 * width, Math.max(width, (last - first) / 5));
    this.zoomTo([Math.max(first, from - lead), Math.min(last, from + width + lead / 3)]);
  }

  /**
   * The nearest span that lies within the data and is at least two steps wide.
   * @param {Span} span
   * @returns {Span}
   */
  #inside([min, max]) {
    const [first, last] = this.#whole;
    const width = Math.min(Math.max(max - min, 2), last - first);
    const from = Math.max(first, Math.min((min + max - width) / 2, last - width));
    return [from, from + width];
  }

  #drawGraph() {
    const { attempt, logScale, zoom } = this.#scene;
    const { ruler, title } = sharedAxis(this.#drawn);
    this.#onset = attempt && onsetWindow(ruler, attempt);
    this.#whole = wholeRange(this.#drawn, this.#onset);
    const span = this.#preview ?? zoom ?? this.#whole;
    const rows = this.#drawn.flatMap(({ series }) => rowsAround(series.rows, span));
    const options = {
      ...curveOptions(ruler, rows, logScale),
      dateWindow: span,
      underlayCallback: (/** @type {any} */ pen, /** @type {any} */ _, /** @type {any} */ graph) =>
        this.#decorate(pen, graph, ruler, rows),
    };
    const blank = [null, null, null];
    const file = this.#isOverlay ? [[span[0], blank, blank, blank]] : curveData(rows, logScale);
    if (this.#graph) this.#graph.updateOptions({ ...options, file });
    else this.#graph = new Dygraph(this.#canvases, file, options);
    this.#graph.resize();
    patch(this.#axisTitle, title(span));
  }

  get #isOverlay() {
    return this.#lines.length > 1 || !this.#scene.attempt;
  }

  /**
   * dygraphs calls this whenever it draws, after a change of size too.
   * @param {CanvasRenderingContext2D} pen @param {Dygraph} graph @param {Series} ruler
   * @param {Row[]} rows
   */
  #decorate(pen, graph, ruler, rows) {
    const { attempt, logScale } = this.#scene;
    if (this.#drawn.length === 0) return;
    const to = (this.projection = new Projection(graph, logScale));
    const overlaid = this.#isOverlay ? this.#drawn : [];
    if (this.#onset) shadeOnset(pen, graph, this.#onset);
    for (const line of overlaid) paintLine(pen, to, line, overlaid.length > 32 ? 0.8 : 1.5);
    for (const line of this.#drawn) {
      dotSpikes(pen, to, rowsAround(line.series.rows, to.span),
        this.#isOverlay ? line.colour : colour("curve"));
    }
    this.#topLane.show(graph, this.#drawn.flatMap(({ series, stepWord, name }) =>
      nonfiniteMarks(series, stepWord).map((mark) =>
        ({ ...mark, text: () => (this.#isOverlay ? `${name}, ` : "") + mark.text() })))
      .sort((a, b) => a.x - b.x));
    const events = attempt ? eventMarks(ruler, attempt) : [];
    this.#bottomLane.show(graph, events);
    labelMarks(pen, graph, events);
    patch(this.#fates, ...(this.#isOverlay ? fateRows(this.#lines, to) : []));
    const band = !this.#isOverlay && rows.some((row) => row.min !== row.max);
    patch(this.#key,
      ...(band ? [keyItem("line", "mean"), keyItem("band", "lowest to highest")] : []),
      ...[...MARK_NAMES, ["onset", "onset"], ["end", "last record"]]
        .filter(([kind]) => this.#figure.querySelector(`:is(.lane, li) [class="symbol ${kind}"]`))
        .map(([kind, name]) => keyItem(kind, name)));
    this.#drawCursor(this.#reading?.line, this.#reading);
  }

  /** @param {string | null} text Null goes back to the hint. */
  #say(text) {
    this.#read = text;
    patch(this.#readout, this.projection ? text ?? this.#hint() : this.#whyEmpty());
  }

  #hint() {
    if (this.#surface.matches(":focus-visible")) return KEY_HELP;
    const hidden = this.#scene.logScale &&
      this.#drawn.some(({ series }) => series.rows.some((row) => (row.min ?? 1) <= 0));
    const touch = matchMedia("(pointer: coarse)").matches;
    const zoomed = touch ? "Drag to pan." : "Drag to zoom, or with Shift to pan.";
    return (this.isZoomed ? zoomed : "Drag to zoom.") +
      (hidden ? " A log scale cannot show zero or less." : "");
  }

  #whyEmpty() {
    const [line] = this.#lines;
    return line?.series || line?.problem ? `No curve: ${absenceText(line)}.` : "Loading the curve.";
  }

  /** @param {Reading | null} reading */
  #point(reading) {
    this.#reading = reading;
    const whose = reading && this.#isOverlay ? `${reading.line.name}, ` : "";
    this.#say(reading && whose + readingText(reading));
    this.#drawCursor(reading?.line, reading);
  }

  /**
   * Brings a line out from among the others, and rings the value that is being read.
   * @param {DrawnLine | undefined} line @param {Reading | null} reading
   */
  #drawCursor(line, reading) {
    const [to, canvas] = [this.projection, this.#cursor];
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    const now = this.#drawn.find(({ name }) => name === line?.name);
    if (!to || !pen || !now) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    if (this.#isOverlay) paintLine(pen, to, now, 3);
    if (!reading || to.left(reading.row.x) < to.area.x) return;
    const top = reading.value === null ? to.area.y + 5 : to.top(reading.value);
    Object.assign(pen, { strokeStyle: colour("text"), lineWidth: 1.5 });
    pen.beginPath();
    pen.arc(to.left(reading.row.x), top, 4, 0, 2 * Math.PI);
    pen.stroke();
  }

  /** @param {PointerEvent} event */
  #readAt({ clientX, clientY }) {
    const { left, top } = this.#surface.getBoundingClientRect();
    const to = this.projection;
    this.#point(to && readingAt(this.#drawn, to, clientX - left, clientY - top));
  }

  /** @param {PointerEvent} event */
  #readFate({ target }) {
    const name = target instanceof Element && target.closest("li")?.dataset.key;
    const line = this.#drawn.find((each) => each.name === name);
    this.#reading = null;
    this.#say(line ? [line.name, line.fate.text].filter(Boolean).join(": ") : null);
    this.#drawCursor(line, null);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const to = this.projection;
    if (!to || event.ctrlKey || event.metaKey || event.altKey) return;
    const [min, max] = to.span;
    const [x, name] = [this.#reading?.row.x, this.#reading?.line.name];
    const index = Math.max(0, this.#drawn.findIndex((line) => line.name === name));
    const move = (/** @type {number} */ direction) => {
      const shift = (direction * (max - min)) / 4;
      if (event.shiftKey) return this.zoomTo([min + shift, max + shift]);
      const from = x ?? -direction * Infinity;
      this.#point(readingAfter(this.#drawn[index], to, from, direction) ?? this.#reading);
    };
    const switchLine = (/** @type {number} */ direction) => {
      const line = this.#drawn[(index + direction + this.#drawn.length) % this.#drawn.length];
      const row = nearestRow(line.series.rows, x ?? min);
      this.#point({ line, row, value: row.max });
    };
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => move(-1),
      ArrowRight: () => move(1),
      ...(this.#isOverlay && { ArrowUp: () => switchLine(-1), ArrowDown: () => switchLine(1) }),
      "+": () => this.zoomBy(2),
      "=": () => this.zoomBy(2),
      "-": () => this.zoomBy(1 / 2),
      "0": () => this.zoomTo(null),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  }
}
