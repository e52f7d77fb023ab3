"use strict";

const PATIENCE = 3000; // Milliseconds without an answer, after which the page stops saying "live".

function isPrinting() {
  return document.documentElement.classList.contains("printing");
}

/** Asks the source what there is, and shows what the URL names. */
class App {
  /** @type {RunList | null} */ #list = null;
  /** @type {RunPage | null} */ #runPage = null;
  /** @type {RunPage | ListPage | null} */ #shown = null;
  /** @type {unknown} Why the last question got no answer. */ #failure = null;
  #answeredAt = 0;
  #timer = 0;
  #turn = 0; // Only the latest question's answer counts.
  #listPage;

  #state = el("span", { id: "state" });
  #allRuns = el("a", { id: "all-runs", hidden: "" }, "All runs");
  #banner = el("div", { id: "problems", class: "banner", role: "alert", hidden: "" });
  #message = el("section", { id: "message", hidden: "" });
  #content = el("main");

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    this.#listPage = new ListPage(source);
    document.body.append(el("header", {}, el("b", {}, "nanwatch"), this.#allRuns, this.#state),
      this.#banner, this.#message, this.#content);
    address.onchange = () => {
      this.#show();
      if (this.#runPage && !this.#runPage.view) this.#refresh();
    };
    document.addEventListener("visibilitychange", () => this.#refresh());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#show());
    addEventListener("scroll", () => this.#shown && (this.#shown.scrolled = scrollY));
    // A canvas does not follow print styles, so it is drawn for paper beforehand.
    for (const type of ["beforeprint", "afterprint"]) {
      addEventListener(type, () => {
        document.documentElement.classList.toggle("printing", type === "beforeprint");
        this.#show();
      });
    }
    this.#refresh();
  }

  get #run() {
    const name = address.run;
    return this.#list?.runs.find(({ url }) => runNameIn(url) === name);
  }

  async #refresh() {
    clearTimeout(this.#timer);
    const turn = ++this.#turn;
    const started = Date.now();
    // A stopped daemon's port still accepts, so silence is the only sign.
    const overdue = setTimeout(() => {
      if (this.#answeredAt >= started) return;
      this.#failure ??= "it is stopped, busy or out of reach";
      this.#showState();
    }, PATIENCE);
    /** @type {unknown} */
    let failure = null;
    try {
      await this.#ask(turn);
    } catch (problem) {
      failure = problem;
    }
    if (turn !== this.#turn) return;
    clearTimeout(overdue);
    this.#failure = failure;
    if (!failure) this.#answeredAt = Date.now();
    if (!this.source.written) {
      // A long list costs the job's node more, so it is asked for less often.
      const pause = Math.min(Math.max(1000, 5 * (Date.now() - started)), PATIENCE);
      this.#timer = setTimeout(() => this.#refresh(), document.hidden ? 10000 : pause);
    }
    if (!isPressed || !this.#content.offsetHeight) this.#show();
  }

  /** @param {number} turn */
  async #ask(turn) {
    const list = await this.source.list();
    if (turn !== this.#turn) return;
    this.#list = list;
    const run = this.#follow();
    const page = this.#runPage;
    if (!run || !page) return;
    const view = await this.source.view(run);
    if (turn === this.#turn) page.view = view;
  }

  /** Makes the page of the run that the URL names, and returns that run. */
  #follow() {
    const { runs = [], each = false } = this.#list ?? {};
    // The URL gets the only run's name, so that it means the same once there is a second.
    if (address.run === null && runs.length === 1 && !each) address.redirect(runs[0].url);
    const run = this.#run;
    if (this.#runPage?.url !== run?.url) {
      this.#runPage?.destroy();
      this.#runPage = run ? new RunPage(this.source, run.url) : null;
    }
    return run;
  }

  #show() {
    const run = this.#follow();
    const list = this.#failure instanceof TokenNeeded ? null : this.#list;
    const page = !list ? null : address.run === null ? this.#listPage : this.#runPage;
    const left = this.#shown;
    if (page !== left) {
      this.#listPage.rest();
      this.#content.replaceChildren(page?.element ?? "");
      this.#shown = page;
    }
    const scrolled = page?.scrolled ?? 0;
    if (page instanceof ListPage) page.show(list?.runs ?? []);
    else if (run) page?.show(run);
    this.#showState();
    if (page === left) return;

    if (left instanceof RunPage) {
      const links = [...this.#listPage.element.querySelectorAll("a")];
      links.find((link) => link.hash === `#${left.url}`)?.focus({ preventScroll: true });
    }
    if (left) scrollTo(0, scrolled);
    else if (page instanceof ListPage && address.get("run")) page.showChart();
  }

  /** Everything around the page itself. */
  #showState() {
    const [list, run, failure] = [this.#list, this.#run, this.#failure];
    const { written } = this.source;
    const reading = (run ? [run] : list?.runs ?? []).some((each) => each.caught_up === false);
    this.#state.className = written ? "" : failure ? "lost" : "live";
    patch(this.#state, written ? `report of ${timeText(written)}`
      : failure ? "not connected" : reading ? "reading the logs" : "live");
    this.#allRuns.hidden = address.run === null || !list ||
      (list.runs.length === 1 && !list.each && !!run);
    this.#allRuns.href = this.#listPage.fragment;

    const locked = failure instanceof TokenNeeded;
    const time = new Date(this.#answeredAt).toLocaleTimeString();
    const silence = `No answer from the daemon${this.#answeredAt ? ` since ${time}` : ""}`;
    const missing = written ? [] : (address.run === null ? list : run)?.missing ?? [];
    const problems = locked ? [sessionStorage.getItem("token") && "That token was not accepted."]
      : [!!failure && `${silence}, so this may be old: ${messageOf(failure)}`,
        ...(list?.problems ?? []), ...missing.map(missingText)];
    refill(this.#banner, problems, () => problems.map((text) => text && el("p", {}, text)));

    const unknown = list && !run ? address.run : null;
    if (locked || unknown !== null) document.title = "nanwatch";
    refill(this.#message, [locked, unknown], () => {
      if (locked) return tokenSection(() => this.#refresh());
      return unknown === null ? [] : [el("h1", {}, `No run is named "${unknown}"`),
        el("p", { class: "remark" }, written ? "This report does not hold it. "
          : "It will be shown here if it appears. ", el("a", { href: `#${LIST_PATH}` },
          "See what there is."))];
    });
  }
}

/** @param {() => void} retry @returns {Child[]} */
function tokenSection(retry) {
  const input = el("input", {
    id: "token", type: "password", required: "", pattern: "\\s*[!-~]+\\s*", "aria-label": "Token",
  });
  const form = el("form", { class: "controls" }, input, el("button", {}, "Open"));
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", input.value.trim());
    retry();
  };
  return [el("h2", {}, "Token"),
    el("p", {}, "Paste the content of the file that was given to --token-file."), form];
}

const report = JSON.parse(document.getElementById("report")?.textContent ?? "null");
new App(report ? reportSource(report) : daemonSource);
