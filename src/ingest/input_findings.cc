#include "ingest/input_findings.h"

#include <fmt/core.h>

#include <tuple>

#include "decode/text/line_splitter.h"
#include "util/text.h"

namespace nanwatch {

namespace {

// A closing summary or two with a loss in it is usual, and is not worth a word.
constexpr std::int64_t kUnreadWorthSaying = 3;

void report_unread_records(const LogSet& logs, Verdict& verdict) {
  const LogFile* shown = nullptr;
  std::int64_t count = 0;
  const auto weight = [](const LogFile& log) {
    const UnreadRecords& unread = log.report().unread_records;
    return std::tuple(unread.nonfinite, unread.after_last_record, unread.count,
                      std::string_view(log.path()));
  };
  for (const LogFile& log : logs.logs()) {
    count += log.report().unread_records.count;
    if (shown == nullptr || weight(log) > weight(*shown)) shown = &log;
  }
  if (shown == nullptr) return;
  const UnreadRecords& unread = shown->report().unread_records;
  if (count < kUnreadWorthSaying && !unread.nonfinite) return;
  const bool may_hide_death = unread.nonfinite || unread.after_last_record >= kUnreadWorthSaying;
  verdict.latest().findings.push_back(
      {.rule = "unread_records",
       .severity = may_hide_death ? Severity::kWarning : Severity::kInfo,
       .summary = fmt::format(
           "{} with a loss went unread{}, such as {}:{}: {}", counted(count, "line"),
           unread.after_last_record > 0
               ? fmt::format(", {} of them after the last record", unread.after_last_record)
               : "",
           shown->path(), unread.line, unread.text)});
}

}  // namespace

bool is_unreadable(const LogFile& log) {
  return !log.problem.empty() && log.problem != Chunk{.outcome = Chunk::Outcome::kMissing}.reason();
}

void add_input_findings(const LogSet& logs, Verdict& verdict) {
  InputCounts& input = verdict.input;
  const LogFile* example = nullptr;
  const LogFile* unreadable = nullptr;
  const auto merit = [](const LogFile& log) {
    return std::tuple(log.report().unread_text.find("oss") != std::string::npos,
                      log.report().input.lines, std::string_view(log.path()));
  };
  for (const LogFile& log : logs.logs()) {
    input += log.report().input;
    input.files += log.state.cursor.decoded > 0 ? 1 : 0;
    input.over_limit_lines += log.state.summary.over_limit;
    input.truncations += log.state.summary.follows_truncation ? 1 : 0;
    if (is_unreadable(log)) {
      ++input.unreadable_files;
      if (unreadable == nullptr || log.path() < unreadable->path()) unreadable = &log;
    }
    if (!log.report().unread_text.empty() && (example == nullptr || merit(log) > merit(*example)))
      example = &log;
  }
  if (example != nullptr) {
    const DecodeReport& report = example->report();
    verdict.unrecognised_example =
        fmt::format("{}:{}: {}", example->path(), report.unread_line, report.unread_text);
  }
  const auto warn = [&](std::string summary) {
    verdict.latest().findings.push_back(
        {.rule = "input", .severity = Severity::kWarning, .summary = std::move(summary)});
  };
  if (unreadable != nullptr) {
    const std::int64_t others = input.unreadable_files - 1;
    warn(fmt::format("{} could not be read to its end: {}{}", unreadable->path(),
                     unreadable->problem,
                     others > 0 ? fmt::format("; nor could {}", counted(others, "other")) : ""));
  }
  report_unread_records(logs, verdict);
  if (logs.over_limit)
    warn(fmt::format("only the first {} possible logs are followed", kMaxLogFiles));
  if (input.cut_lines > 0) {
    warn(fmt::format("{} cut at the limit of {} KiB", counted(input.cut_lines, "line"),
                     kMaxLineBytes / 1024));
  }
  if (input.over_limit_lines > 0) {
    warn(fmt::format(
        "{} went past the limits on ranks, segments or metric names, and lost some of those",
        counted(input.over_limit_lines, "line")));
  }
}

}  // namespace nanwatch
