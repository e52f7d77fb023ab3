"use strict";

/** @param {RunList["runs"]} runs Already in order, the troubled ones first. @returns {Child[]} */
function runListSection(runs) {
  if (runs.length === 0) return [el("h1", {}, "No run has appeared yet")];
  const rows = runs.map(({ run, url, headline, summary, format, records }) => el("tr", {},
    el("td", {}, badge(headline)), el("td", {}, el("a", { href: `#${url}` }, run)),
    el("td", {}, summary), el("td", {}, format), el("td", {}, records.toLocaleString("en"))));
  return [el("h2", {}, "Runs"), table(["Status", "Run", "Verdict", "Format", "Records"], rows)];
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
