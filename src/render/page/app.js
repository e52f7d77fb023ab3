"use strict";

/** All sections of one run. */
class RunPage {
  /** @type {Chart | null} */ #chart = null;
  /** @type {number | null} An earlier attempt that the reader has picked. */ #picked = null;

  #verdict = el("section", { id: "verdict" });
  #notice = el("p", { class: "banner", hidden: "" });
  #chartHolder = el("div");
  #ranks = el("section", { id: "ranks" });
  #evidence = el("section", { id: "evidence" });
  #checkpoints = el("section", { id: "checkpoints" });
  #attempts = el("section", { id: "attempts" });
  element = el("div", {}, this.#verdict, this.#notice, this.#chartHolder, this.#ranks,
    this.#evidence, this.#checkpoints, this.#attempts);

  /** @param {SeriesSource} source */
  constructor(source) {
    this.source = source;
  }

  /** @param {View} view */
  show(view) {
    const latest = view.attempts[view.attempts.length - 1];
    const attempt = view.attempts.find(({ number }) => number === this.#picked) ?? latest;
    document.title = `${latest.headline} ${view.run} - nanwatch`;
    this.#verdict.className = latest.headline.toLowerCase();
    const words = { ...view, attempts: latest.headline };
    refill(this.#verdict, words, () => verdictSection(view));
    this.#notice.hidden = attempt === latest;
    this.#notice.textContent = `The curve, ranks and evidence are attempt ${attempt.number}'s.`;
    refill(this.#ranks, [attempt.map, colour("bad")], () => rankMap(attempt, view.step_word));
    refill(this.#evidence, attempt.evidence, () => evidenceSection(attempt));
    refill(this.#checkpoints, [view.checkpoints, view.resume_from], () => checkpointSection(view));
    refill(this.#attempts, [view.attempts, attempt.number], () =>
      attemptSection(view, attempt, (number) => {
        this.#picked = number === latest.number ? null : number;
        this.show(view);
        this.#chartHolder.scrollIntoView({ block: "center" });
      }));

    if (this.#chart?.attempt.number !== attempt.number) {
      this.destroy();
      this.#chart = attempt.number > 0 ? new Chart(this.source, view, attempt) : null;
      this.#chartHolder.replaceChildren(this.#chart?.element ?? "");
    }
    this.#chart?.update(view, attempt);
  }

  destroy() {
    this.#chart?.destroy();
  }
}

const state = el("span", { id: "state" });
const allRuns = el("a", { href: "#", hidden: "" }, "All runs");
const banner = el("p", { id: "problems", class: "banner", role: "alert", hidden: "" });
const content = el("main");
document.body.append(el("header", {}, el("b", {}, "nanwatch"), allRuns, state), banner, content);

/** Shows what the daemon says, now and from then on. */
function followDaemon() {
  const listing = el("section", { id: "runs" });
  /** @type {{url: string, page: RunPage} | null} */
  let open = null;
  let timer = 0;
  let turn = 0;

  /** @param {string | null} url */
  function openRun(url) {
    if (url && url === open?.url) return open.page;
    open?.page.destroy();
    open = url ? { url, page: new RunPage(liveSource(url)) } : null;
    const element = open?.page.element ?? listing;
    if (content.firstChild !== element) content.replaceChildren(element);
    if (!open) document.title = "nanwatch";
    return open?.page;
  }

  async function refresh() {
    clearTimeout(timer);
    const mine = ++turn;
    /** @type {string[]} */
    let problems = [];
    try {
      /** @type {RunList} */
      const list = await ask("/api/v1/runs");
      const only = list.runs.length === 1;
      const run = list.runs.find(({ url }) => only || `#${url}` === location.hash);
      const view = run && (await ask(`${run.url}/view`));
      if (mine !== turn) return;
      problems = list.problems;
      allRuns.hidden = !run || only;
      state.textContent = run?.caught_up === false ? "reading the logs" : "live";
      state.className = "live";
      openRun(run?.url ?? null)?.show(view);
      if (!run) refill(listing, list.runs, () => runListSection(list.runs));
    } catch (problem) {
      if (mine !== turn) return;
      state.textContent = "not connected";
      state.className = "";
      if (problem instanceof TokenNeeded) {
        if (sessionStorage.getItem("token")) problems = ["That token was not accepted."];
        openRun(null);
        refill(listing, "token", () => tokenSection(refresh));
      } else {
        problems = [`No answer from the daemon, so this may be old: ${messageOf(problem)}`];
      }
    }
    banner.textContent = problems.join("\n");
    banner.hidden = problems.length === 0;
    timer = setTimeout(refresh, document.hidden ? 10000 : 1000);
  }

  addEventListener("hashchange", refresh);
  document.addEventListener("visibilitychange", refresh);
  refresh();
}

/** @type {SavedReport | null} */
const report = JSON.parse(document.getElementById("report")?.textContent ?? "null");
if (report) {
  const page = new RunPage(reportSource(report.series));
  state.textContent = `report of ${report.written.slice(0, 16).replace("T", " ")} UTC`;
  content.append(page.element);
  page.show(report.view);
} else {
  followDaemon();
}
