"use strict";

// More rows than this wait for a click, which keeps every update quick.
const FIRST_ROWS = 100;

/** The list of runs, and one chart of those that are selected. */
class ListPage {
  scrolled = 0;
  fragment = `#${LIST_PATH}`; // With the choices that it was last shown with.

  #heading = el("div");
  #filter = el("input", {
    id: "filter", type: "search", "aria-label": "Filter", autocapitalize: "none",
    placeholder: "Filter: diverged, -seed2, lr>1e-3, onset<4000",
  });
  #rows = el("div");
  #selection = el("div", { id: "selection", hidden: "" });
  #chart;

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    this.#chart = new Chart(source, (zoom) => address.choose({ zoom }));
    this.element = el("div", {},
      el("section", { id: "runs" }, el("div", { class: "controls" }, this.#heading, this.#filter),
        this.#rows, this.#selection),
      this.#chart.element);
    this.#filter.oninput = () => address.choose({ filter: this.#filter.value });
  }

  /** @param {RunEntry[]} runs */
  show(runs) {
    this.fragment = address.fragment;
    const dead = runs.filter((run) => run.dead).length;
    document.title = `${dead ? `${dead} dead of ` : ""}${counted(runs.length, "run")} - nanwatch`;
    if (this.#filter.value !== address.get("filter")) this.#filter.value = address.get("filter");
    this.#filter.hidden = runs.length === 0;
    const matching = sortedRuns(filteredRuns(runs, this.#filter.value), address.get("sort"));
    const selected = new Set(address.choices.getAll("run"));
    const whole = address.get("rows") === "all" || isPrinting();
    const listed = whole ? matching : matching.slice(0, FIRST_ROWS);

    patch(this.#heading, ...runsHeading(runs, matching));
    const data = [this.fragment, listed, matching.map((run) => run.run),
      listed.map((run) => this.#progressText(run))];
    refill(this.#rows, data, () => (runs.length === 0 ? [] : [
      listed.length > 0 ? this.#table(listed, matching, selected)
        : el("p", { class: "remark" }, "No run matches the filter."),
      listed.length < matching.length && actionButton(
        `Show all ${matching.length.toLocaleString("en")}`,
        () => address.choose({ rows: "all" }), { id: "all-rows" })]));

    const drawn = runs.filter((run) => selected.has(run.run)).sort(compareNames);
    const names = new Set(runs.map((run) => run.run));
    const unknown = [...selected].filter((name) => !names.has(name)).map((name) => `"${name}"`);
    refill(this.#selection, [drawn.length, unknown], () => (selected.size === 0 ? [] : [
      el("span", {}, `${counted(drawn.length, "run")} selected.`,
        unknown.length > 0 && ` No run is named ${unknown.slice(0, 3).join(" or ")}.`),
      actionButton("Go to the chart", () => this.showChart(), { id: "to-chart" }),
      actionButton("Clear", () => address.choose({ run: "", zoom: "" }), { id: "select-none" })]));
    this.#chart.show(drawn.map((run) => ({
      name: run.run, run, attempt: run.attempts, stepWord: run.step_word,
      version: JSON.stringify([run.records, run.headline, run.onset]),
    })), null);
  }

  showChart() {
    this.#chart.element.scrollIntoView();
    this.#chart.element.querySelector("select")?.focus({ preventScroll: true });
  }

  rest() {
    this.#chart.rest();
  }

  /** @param {RunEntry} run */
  #progressText({ last_progress: time }) {
    return time ? (this.source.written ? timeText : ageText)(time) : "";
  }

  /** @param {RunEntry[]} listed @param {RunEntry[]} matching @param {Set<string>} selected */
  #table(listed, matching, selected) {
    const head = el("tr", {},
      el("th", {}, selectionBox(matching, selected, "Select all that the filter shows")),
      sortHeading("Status", "status"), sortHeading("Run", "name"), sortHeading("Last step", "step"),
      sortHeading("Loss", "loss"), sortHeading("Onset", "onset"),
      sortHeading("Last progress", "progress"));
    /** @param {string} label @param {string | null} text */
    const cell = (label, text) => el("td", { "data-label": label }, text);
    const rows = listed.map((run) => {
      const { headline, step_word: word, loss } = run;
      const notes = [
        (headline !== "HEALTHY" || !run.last) && run.summary,
        run.dead && run.resume_from && `resume from ${run.resume_from}`,
        ...(run.missing ?? []).map(missingText)];
      const tone = `${headline.toLowerCase()}${run.dead ? " dead" : ""}`;
      return el("tr", { "data-key": run.run, class: tone },
        el("td", {}, selectionBox([run], selected, `Select ${run.run}`)),
        el("td", {}, badge(headline)),
        el("td", {}, el("a", { href: `#${run.url}` }, run.run),
          ...notes.map((note) => note && el("small", {}, note))),
        cell("last", run.last && positionText(run.last, word)),
        cell("loss", typeof loss === "number" ? numberText(loss) : loss),
        cell("onset", run.onset && positionText(run.onset, word)),
        cell("progress", this.#progressText(run)));
    });
    return el("table", { class: "list" }, el("thead", {}, head), el("tbody", {}, ...rows));
  }
}

/** @param {string} path */
function missingText(path) {
  return `Nothing is at ${path}. It will be read if it appears.`;
}

/** @param {RunEntry[]} runs @param {RunEntry[]} matching @returns {Child[]} */
function runsHeading(runs, matching) {
  if (runs.length === 0) return [el("h1", {}, "No run has appeared yet")];
  const part = matching.length < runs.length ? `${matching.length.toLocaleString("en")} of ` : "";
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { headline } of sortedRuns(matching, "")) {
    counts.set(headline, (counts.get(headline) ?? 0) + 1);
  }
  const tally = [...counts].map(([headline, count]) => `${count} ${headline.toLowerCase()}`);
  return [el("h1", {}, part + counted(runs.length, "run"), " ", el("small", {}, tally.join(", ")))];
}

/** @param {string} title @param {string} column */
function sortHeading(title, column) {
  const sort = address.get("sort") || "status";
  const order = sort === column ? "ascending" : sort === `-${column}` ? "descending" : "none";
  return el("th", { "aria-sort": order }, actionButton(title,
    () => address.choose({ sort: sort === column ? `-${column}` : column }),
    { id: `sort-${column}` }));
}

/**
 * Selects these runs, or lets go of them if all are selected.
 * @param {RunEntry[]} runs @param {Set<string>} selected @param {string} label
 */
function selectionBox(runs, selected, label) {
  const box = el("input", { type: "checkbox", "aria-label": label, title: label });
  const count = runs.filter((run) => selected.has(run.run)).length;
  box.checked = count === runs.length;
  box.indeterminate = count > 0 && count < runs.length;
  box.onchange = () => {
    const names = new Set(selected);
    for (const { run } of runs) names[count === runs.length ? "delete" : "add"](run);
    address.choose({ run: [...names] });
  };
  return box;
}
