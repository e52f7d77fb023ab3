"use strict";

/**
 * The zoom that the URL asks for, if it makes sense.
 * @returns {Span | null}
 */
function chosenZoom() {
  const [min, max] = address.get("zoom").split(",").map(parseFloat);
  return min < max && Number.isFinite(max - min) ? [min, max] : null;
}

/** @param {Metric} metric */
function metricName({ metric, phase }) {
  return phase === "train" ? metric : `${metric} (${phase})`;
}

/** One metric of some runs or ranks against the step, with its controls. */
class Chart {
  /** @type {AttemptView | null} */ #attempt = null;
  /** @type {Map<string, Metric>} By name. */ #metrics = new Map();
  /** @type {unknown[]} All that the last drawing was made from. */ #drawnFrom = [];
  #feeds;

  #plot = new Plot((zoom) => this.onzoom(zoom ? zoom.map((x) => +x.toFixed(2)).join() : ""));
  #metric = el("select", { id: "metric", "aria-label": "Metric", hidden: "" });
  #log = el("input", { id: "log-scale", type: "checkbox" });
  #toOnset = actionButton("Zoom to onset", () => this.#plot.zoomToOnset(), { id: "to-onset" });
  #zoomOut = actionButton("−", () => this.#plot.zoomBy(1 / 2),
    { id: "zoom-out", "aria-label": "Zoom out" });
  #reset = actionButton("Show all", () => this.#plot.zoomTo(null), { id: "reset-zoom" });
  #zooms = el("span", { class: "buttons" }, this.#toOnset,
    actionButton("+", () => this.#plot.zoomBy(2), { id: "zoom-in", "aria-label": "Zoom in" }),
    this.#zoomOut, this.#reset);
  #defaults = actionButton("Show the usual curve",
    () => address.choose({ metric: "", phase: "", rank: "" }), { id: "usual-curve", hidden: "" });

  /**
   * @param {Source} source @param {(zoom: string) => void} onzoom
   * @param {Child} control One more, of the chart's owner.
   */
  constructor(source, onzoom, control = null) {
    this.onzoom = onzoom;
    this.#feeds = new Feeds(source, () => this.#draw());
    this.element = el("section", { id: "chart" },
      el("div", { class: "controls" }, this.#metric, control,
        el("label", {}, this.#log, "log scale"), this.#zooms),
      this.#plot.element, this.#defaults);
    this.#metric.onchange = () => {
      const { metric = "", phase = "" } = this.#metrics.get(this.#metric.value) ?? {};
      address.choose({ metric, phase });
    };
    this.#log.onchange = () => address.choose({ scale: this.#log.checked ? "log" : "linear" });
  }

  /** @param {Subject[]} subjects @param {AttemptView | null} attempt The one that all are of. */
  show(subjects, attempt) {
    this.#attempt = attempt;
    this.element.hidden = subjects.length === 0;
    const metric = { metric: address.get("metric"), phase: address.get("phase") };
    this.#feeds.want(subjects, metric, chosenZoom());
    this.#draw();
  }

  /** Stops loading, while the chart is out of sight. */
  rest() {
    this.#feeds.want([], {}, null);
  }

  destroy() {
    this.rest();
    this.#plot.destroy();
  }

  #draw() {
    const { lines } = this.#feeds;
    const zoom = chosenZoom();
    // The last picture stays until the next has come, so that the page keeps its height.
    const loading = lines.every(({ series, problem }) => !series && !problem);
    if (lines.length === 0 || (loading && this.#plot.projection)) return;
    const from = [
      JSON.stringify([address.get("scale"), zoom, this.#attempt, colour("curve")]),
      this.element.clientWidth,
      ...lines.flatMap(({ name, version, series, problem }) => [name, version, series, problem])];
    if (from.length === this.#drawnFrom.length &&
        from.every((part, index) => part === this.#drawnFrom[index])) return;
    this.#drawnFrom = from;

    const held = lines.flatMap(({ series }) => (series?.rows.length ? [series] : []));
    this.#listMetrics(held);
    this.#log.checked = address.get("scale") ? address.get("scale") === "log"
      : spansMagnitudes(held.flatMap(({ rows }) => rows));
    this.#plot.draw({ lines, attempt: this.#attempt, logScale: this.#log.checked, zoom });
    this.#zooms.hidden = held.length === 0;
    this.#toOnset.hidden = !this.#attempt?.onset && !this.#attempt?.last_finite;
    // A button that was really disabled would drop the keyboard's focus.
    for (const button of [this.#zoomOut, this.#reset]) button.ariaDisabled = String(!zoom);
    this.#defaults.hidden = loading || held.length > 0 ||
      !["metric", "phase", "rank"].some((name) => address.get(name));
  }

  /** @param {Series[]} held */
  #listMetrics(held) {
    if (held.length === 0) return;
    this.#metrics = new Map(held.flatMap(({ metrics }) => metrics)
      .map((metric) => [metricName(metric), metric]));
    // Unless one is chosen, each run shows its own loss, whatever it calls it.
    const shown = [...new Set(held.map(metricName))].join(", ");
    const leftOut = Math.max(...held.map((series) => series.left_out ?? 0));
    patch(this.#metric,
      ...[...new Set([...this.#metrics.keys(), shown])]
        .map((name) => el("option", { value: name, "data-key": name }, name)),
      leftOut > 0 && el("option", { disabled: "" }, `${leftOut} more, not in this report`));
    if (this.#metric.value !== shown) this.#metric.value = shown;
    this.#metric.hidden = false;
  }
}
