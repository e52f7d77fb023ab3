#include "render/page.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

#include "render/page_view.h"
#include "render/report_series.h"
#include "render/sweep/run_list.h"
#include "util/embedded.h"

namespace nanwatch {

std::span<const EmbeddedFile> page_files();

namespace {

// The policy lets only our own scripts run, should log text ever be taken for markup.
constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'nonce-{nonce}'; connect-src {connect}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nanwatch</title>
<link rel="icon" href="data:,">
<style>
{styles}</style>
<body>
<noscript>This page needs JavaScript. <code>nanwatch why</code> gives the answer as text.</noscript>
<script type="application/json" id="report">{report}</script>
{scripts}</html>
)";

std::string assemble(const Json& report) {
  // With "<" escaped, no text can end the script element that holds it.
  std::string data;
  for (const char c : json_text(report)) {
    data += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  std::random_device random;
  const std::string nonce = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
  std::string styles;
  std::string scripts;
  for (const EmbeddedFile& file : page_files()) {
    if (file.name.ends_with(".css")) {
      styles += file.text;
    } else {
      const std::string_view code = file.text.substr(0, file.text.rfind("//# sourceMappingURL="));
      scripts += fmt::format("<script nonce=\"{}\">\n{}</script>\n", nonce, code);
    }
  }
  return fmt::format(fmt::runtime(kPage), fmt::arg("nonce", nonce), fmt::arg("styles", styles),
                     fmt::arg("connect", report.is_null() ? "'self'" : "'none'"),
                     fmt::arg("report", data), fmt::arg("scripts", scripts));
}

}  // namespace

std::string live_page() { return assemble(nullptr); }

std::string report_page(const ReportedRun& run, const std::string& database) {
  return assemble({{"written", time_text(wall_now())},
                   {"view", page_view(run.verdict, run.checkpoints)},
                   {"series", report_series(run.verdict, database)}});
}

std::string sweep_report_page(const std::vector<ReportedRun>& runs, const std::string& database) {
  Json entries = Json::array();
  for (const auto& [verdict, checkpoints] : runs) {
    Json& entry = entries.emplace_back(run_entry(verdict));
    entry["view"] = page_view(verdict, checkpoints);
    entry["series"] = report_series(verdict, database, runs.size());
  }
  return assemble({{"written", time_text(wall_now())}, {"runs", std::move(entries)}});
}

}  // namespace nanwatch
