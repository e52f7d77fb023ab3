"use strict";

// The parts of the page that are words. Each returns nothing when it has nothing to say.

/** @param {string[]} titles @param {HTMLElement[]} rows */
function table(titles, rows) {
  const head = el("tr", {}, ...titles.map((title) => el("th", {}, title)));
  // On a phone there is no room for columns, and each cell says what it is.
  for (const { children } of rows) {
    titles.forEach((title, index) => children[index]?.setAttribute("data-label", title));
  }
  return el("div", { class: "scrolls" }, el("table", { class: "list" }, head, ...rows));
}

/** @param {string} source A path, of which the end matters most. */
function sourceLabel(source) {
  return el("code", { class: "source", title: source }, source.split("/").slice(-2).join("/"));
}

/** @param {View} view @returns {Child[]} */
function verdictSection(view) {
  const { headline } = view.attempts[view.attempts.length - 1];
  const facts = view.facts.map(({ label, text, source }) => el("div", {},
    el("dt", {}, label), el("dd", {}, el("span", {}, text), source && sourceLabel(source))));
  return [
    el("p", { class: "about" }, badge(headline), el("b", {}, view.run), view.description),
    el("h1", {}, view.title[0].toUpperCase() + view.title.slice(1)),
    el("dl", {}, ...facts),
    view.unrecognised && el("pre", {}, `A line that was tried: ${view.unrecognised}`),
    ...view.remarks.map((remark) => el("p", { class: "remark" }, remark)),
    view.next_step && el("p", { class: "next" }, el("b", {}, "Next: "), view.next_step),
  ];
}

/** @param {AttemptView} attempt @returns {Child[]} */
function evidenceSection({ evidence }) {
  if (evidence.length === 0) return [];
  // Every other piece of the split is a non-finite value.
  const marked = (/** @type {string} */ text) => text.split(/(-?\b(?:nan|inf|infinity)\b)/i)
    .map((piece, index) => (index % 2 ? el("mark", {}, piece) : piece));
  return [
    el("h2", {}, "Evidence"),
    ...evidence.map(({ source, kind, why, text }) => el("div", { class: `cited ${kind}` },
      el("p", {}, el("span", {}, why), sourceLabel(source)), el("pre", {}, ...marked(text)))),
  ];
}

/** @param {Checkpoint} checkpoint */
function worstTensors({ worst_tensors: tensors = [], damaged_tensors: all }) {
  const items = tensors.map(({ name, nan, inf, values }) => {
    const counts = [[nan, "NaN"], [inf, "Inf"]].filter(([count]) => count)
      .map(([count, kind]) => `${count.toLocaleString("en")} ${kind}`);
    return el("li", {}, el("code", {}, name),
      ` ${counts.join(", ")} in ${counted(values, "value")}`);
  });
  const more = all > items.length && el("li", {}, `and ${all - items.length} more`);
  return el("ul", {}, ...items, more);
}

/** @param {View} view @returns {Child[]} */
function checkpointSection({ checkpoints, resume_from: chosen }) {
  if (checkpoints.length === 0) return [];
  const folder = checkpoints[0].path.replace(/[^/]*$/, "");
  const shared = checkpoints.every(({ path }) => path.startsWith(folder));
  const rows = checkpoints.map((checkpoint) => {
    const { path, usable, reason, status, step } = checkpoint;
    const word = path === chosen ? "resume here" : usable ? "usable" : "not usable";
    return el("tr", path === chosen ? { class: "chosen" } : {},
      el("td", {}, el("code", { title: path }, shared ? path.slice(folder.length) : path)),
      el("td", {}, String(step ?? "")),
      el("td", {}, el("span", { class: `badge ${usable ? "healthy" : "diverged"}` }, word)),
      el("td", {}, reason || status, worstTensors(checkpoint)));
  });
  return [el("h2", {}, "Checkpoints", shared && folder && el("small", {}, `in ${folder}`)),
    table(["File", "Step", "Verdict", "Found"], rows)];
}

/**
 * @param {View} view @param {AttemptView} shown @param {(attempt: number) => void} show
 * @returns {Child[]}
 */
function attemptSection({ attempts }, shown, show) {
  if (attempts.length < 2) return [];
  const rows = attempts.map(({ number, headline, summary, records, ending }) => {
    const button = el("button", number === shown.number ? { disabled: "" } : {},
      number === shown.number ? "shown" : "Show");
    button.onclick = () => show(number);
    return el("tr", {}, el("td", {}, String(number)), el("td", {}, badge(headline)),
      el("td", {}, summary), el("td", {}, ending), el("td", {}, records.toLocaleString("en")),
      el("td", {}, button));
  });
  const titles = ["Attempt", "Status", "Verdict", "Ending", "Records", ""];
  return [el("h2", {}, "Attempts"), table(titles, rows.reverse())];
}
