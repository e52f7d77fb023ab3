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

/** For a fact about an earlier attempt. @param {View} view @param {string} label */
function curveButton({ attempts }, label) {
  const about = attempts.slice(0, -1).find(({ number }) => label === `attempt ${number}`);
  return about !== undefined && actionButton("Show its curve",
    () => address.choose({ attempt: String(about.number), zoom: "" }));
}

/** @param {View} view @returns {Child[]} */
function verdictSection(view) {
  const { headline } = view.attempts[view.attempts.length - 1];
  const facts = view.facts.map(({ label, text, source }) => el("div", {},
    el("dt", {}, label), el("dd", {}, el("span", {}, text), curveButton(view, label),
      source && sourceLabel(source))));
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

/** @type {Record<Checkpoint["state"], [string, string]>} The word, and the class of its badge. */
const CHECKPOINT_STATES = {
  chosen: ["resume here", "healthy"],
  usable: ["usable", "healthy"],
  unusable: ["not usable", "diverged"],
  late: ["not scanned", "stalled"],
  not_scanned: ["not scanned", "waiting"],
};

// A longer table begins folded.
const MOST_CHECKPOINTS_UNFOLDED = 24;

/** @param {Checkpoint} checkpoint @param {string} folder @param {boolean} withAttempt */
function checkpointRow(checkpoint, folder, withAttempt) {
  const { path, state, presence, reason, status, epoch, step, attempt } = checkpoint;
  const [word, tone] = CHECKPOINT_STATES[state];
  const found = reason ?? (status === "not_scanned" ? "" : status);
  const key = { "data-key": `${path} ${presence} ${attempt}` };
  return el("tr", state === "chosen" ? { ...key, class: "chosen" } : key,
    el("td", {}, el("code", { title: path }, path.slice(folder.length)),
      presence !== "there" && el("small", {}, ` since ${presence}`)),
    withAttempt && el("td", {}, String(attempt ?? "")),
    el("td", {}, String(step ?? (epoch === null ? "" : `epoch ${epoch}`))),
    el("td", {}, el("span", { class: `badge ${tone}` }, word)),
    el("td", {}, found, checkpoint.damaged_tensors > 0 && worstTensors(checkpoint)));
}

/** @param {View} view @returns {Child[]} */
function checkpointSection({ checkpoints, attempts }) {
  if (checkpoints.length === 0) return [];
  let folder = checkpoints[0].path.replace(/[^/]*$/, "");
  while (!checkpoints.every(({ path }) => path.startsWith(folder))) {
    folder = folder.replace(/[^/]*\/$/, "");
  }
  const withAttempt = attempts.length > 1;
  const titles = ["File", ...(withAttempt ? ["Attempt"] : []), "Step", "Verdict", "Found"];
  const tableOf = (/** @type {Checkpoint[]} */ some) =>
    table(titles, some.map((each) => checkpointRow(each, folder, withAttempt)));
  const there = checkpoints.filter(({ presence }) => presence === "there").length;
  const telling = checkpoints.filter(({ status }, index) =>
    status !== "not_scanned" || index >= checkpoints.length - 3);
  const folded = checkpoints.length > MOST_CHECKPOINTS_UNFOLDED;
  return [
    el("h2", {}, "Checkpoints", el("small", {}, folder ? `${there} in ${folder}` : String(there))),
    tableOf(folded ? telling : checkpoints),
    folded && el("details", {}, el("summary", {}, "All of them"), tableOf(checkpoints)),
  ];
}

/**
 * @param {View} view @param {AttemptView} shown @param {(attempt: number) => void} show
 * @returns {Child[]}
 */
function attemptSection({ attempts }, shown, show) {
  if (attempts.length < 2) return [];
  const rows = attempts.map(({ number, headline, summary, start, records, ending }) => {
    const button = el("button", number === shown.number ? { disabled: "" } : {},
      number === shown.number ? "shown" : "Show");
    button.onclick = () => show(number);
    return el("tr", {}, el("td", {}, String(number)), el("td", {}, badge(headline)),
      el("td", {}, summary, start && el("ul", {}, el("li", {}, start))),
      el("td", {}, ending), el("td", {}, records.toLocaleString("en")),
      el("td", {}, button));
  });
  const titles = ["Attempt", "Status", "Verdict", "Ending", "Records", ""];
  return [el("h2", {}, "Attempts"), table(titles, rows.reverse())];
}
