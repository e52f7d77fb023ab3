"use strict";

// Above this many records, a live chart starts with one rank, to spare the job's node.
const MOST_RECORDS_FOR_ALL_RANKS = 2e6;
const MOST_OVERLAID_RANKS = 64;

/**
 * Reads "0,2,4-7".
 * @param {string} text
 * @returns {number[] | string} The ranks, or what is wrong with the text.
 */
function ranksIn(text) {
  const ranks = new Set();
  for (const part of text.split(/[,\s]+/).filter(Boolean)) {
    const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(part) ?? [];
    if (!(+first <= +last)) return `"${part}" is not a rank. Write them as in 0,2,4-7.`;
    for (let rank = +first; rank <= +last; rank++) {
      if (ranks.add(rank).size > MOST_OVERLAID_RANKS) {
        return `At most ${MOST_OVERLAID_RANKS} ranks fit on one chart.`;
      }
    }
  }
  return [...ranks].sort((a, b) => a - b);
}

/** All sections of one run. */
class RunPage {
  /** @type {View | null} */ view = null;
  scrolled = 0;

  #verdict = el("section", { id: "verdict" });
  #notice = el("div", { id: "notice", class: "banner", hidden: "" });
  #rank = el("input", { id: "rank", placeholder: "all", title: "One, or several as in 0,2,4-7" });
  #eachRank = el("button", { id: "each-rank" }, "Overlay");
  #rankControl = el("span", { class: "buttons" }, el("label", {}, "ranks", this.#rank),
    this.#eachRank);
  #ranks = el("section", { id: "ranks" });
  #evidence = el("section", { id: "evidence" });
  #checkpoints = el("section", { id: "checkpoints" });
  #attempts = el("section", { id: "attempts" });
  #chart;

  /** @param {Source} source @param {string} url */
  constructor(source, url) {
    this.source = source;
    this.url = url;
    this.#chart = new Chart(source, (zoom) => this.#zoomTo(zoom), this.#rankControl);
    this.element = el("div", { hidden: "" }, this.#verdict, this.#notice, this.#chart.element,
      this.#ranks, this.#evidence, this.#checkpoints, this.#attempts);
    this.#rank.onchange = () => address.choose({ rank: this.#rank.value.trim() || "all" });
  }

  /** @param {RunEntry} run */
  show(run) {
    const { view } = this;
    if (!view) return;
    const { latest, attempt } = this.#attemptsOf(view);
    this.element.hidden = false;
    document.title = `${latest.headline} ${view.run} - nanwatch`;
    this.#verdict.className = latest.headline.toLowerCase();
    refill(this.#verdict, view, () => verdictSection(view));
    refill(this.#ranks, [attempt.map, colour("bad")], () => rankMap(attempt, view.step_word));
    refill(this.#evidence, attempt.evidence, () => evidenceSection(attempt));
    refill(this.#checkpoints, [view.checkpoints, view.resume_from], () => checkpointSection(view));
    refill(this.#attempts, [view.attempts, attempt.number], () =>
      attemptSection(view, attempt, (number) => this.#pick(number)));

    const ranks = this.#chosenRanks(attempt);
    const unknown = !["", String(attempt.number)].includes(address.get("attempt"));
    refill(this.#notice, [address.get("attempt"), attempt.number, latest.number, ranks], () => [
      unknown && el("p", {}, `This run has no attempt ${address.get("attempt")}.`,
        latest.number > 0 && ` The latest is ${latest.number}.`),
      attempt !== latest && el("p", {},
        `The curve, ranks and evidence are attempt ${attempt.number}'s. `,
        actionButton("Show the latest", () => this.#pick(null))),
      typeof ranks === "string" && el("p", {}, ranks)]);

    /** @type {Subject} */
    const whole = {
      name: view.run, run, attempt: attempt.number, stepWord: view.step_word,
      version: JSON.stringify(attempt),
    };
    const subjects = typeof ranks === "string" || ranks.length === 0 ? [whole]
      : ranks.map((rank) => ({ ...whole, name: `rank ${rank}`, rank }));
    this.#chart.show(attempt.number > 0 ? subjects : [], attempt);
  }

  destroy() {
    this.#chart.destroy();
  }

  /** @param {View} view */
  #attemptsOf({ attempts }) {
    const latest = attempts[attempts.length - 1];
    const chosen = attempts.find(({ number }) => String(number) === address.get("attempt"));
    return { latest, attempt: chosen ?? latest };
  }

  /** @param {number | null} number Null follows whichever is the latest. */
  #pick(number) {
    const latest = number === null || number === this.view?.attempts.at(-1)?.number;
    address.choose({ attempt: latest ? "" : String(number), zoom: "" });
    this.#chart.element.scrollIntoView({ block: "center" });
    this.#chart.element.querySelector("select")?.focus({ preventScroll: true });
  }

  /** A zoom is a place in one attempt, so it stays there when the job is relaunched. */
  #zoomTo(/** @type {string} */ zoom) {
    if (!this.view) return;
    const { latest, attempt } = this.#attemptsOf(this.view);
    address.choose({ zoom, attempt: zoom || attempt !== latest ? String(attempt.number) : "" });
  }

  /** Reads the choice from the URL, and makes the controls agree. @param {AttemptView} attempt */
  #chosenRanks(attempt) {
    const large = !this.source.written && attempt.records > MOST_RECORDS_FOR_ALL_RANKS;
    const chosen = address.get("rank") || (large ? String(attempt.telling_rank ?? "") : "");
    const text = chosen === "all" ? "" : chosen;
    // Only a new choice replaces what is being typed.
    if (this.#rank.defaultValue !== text) this.#rank.value = this.#rank.defaultValue = text;
    this.#rankControl.hidden = !text && attempt.overlaid_ranks.length === 0;
    const ranks = ranksIn(text);
    const overlaid = typeof ranks !== "string" && ranks.length > 1;
    this.#eachRank.ariaPressed = String(overlaid);
    const usual = attempt.overlaid_ranks.map((range) => [...new Set(range)].join("-")).join();
    this.#eachRank.onclick = () => address.choose({ rank: overlaid ? "all" : usual });
    return ranks;
  }
}
