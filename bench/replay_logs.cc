// Replays healthy logs line by line, asking for a verdict after each, to count false alarms:
//
//   build/replay_logs LOG...
//
// A rule warns once in an attempt, however many lines it then counts. A crash is a false alarm only
// if that attempt logs another record. Exits with 1 on a false critical finding, or at one warning
// per 1,000 records.

#include <fmt/core.h>

#include "support/replay.h"
#include "util/files.h"

namespace nanwatch {
namespace {

struct Alarms {
  std::int64_t records = 0;
  std::int64_t warnings = 0;
  std::int64_t critical = 0;
  std::int64_t lines = 0;
};

void replay_log(const std::string& path, Alarms& total) {
  const std::string text = read_small_file(path, 1 << 30);
  Replay replay;
  std::map<std::tuple<int, std::string, Severity>, Finding> worst;
  std::map<int, std::int64_t> records_at_crash;  // By attempt.
  const auto note = [&](const Verdict& verdict) {
    const Attempt& latest = verdict.latest();
    if (latest.failure) records_at_crash.try_emplace(latest.number, latest.records);
    for (const Finding& finding : latest.findings) {
      if (finding.severity == Severity::kInfo) continue;
      const auto [known, added] =
          worst.try_emplace({latest.number, finding.rule, finding.severity}, finding);
      if (finding.count > known->second.count) known->second = finding;
    }
    return verdict.total_records;
  };
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = std::min(rest.find_first_of("\r\n"), rest.size() - 1) + 1;
    note(replay.feed(path, rest.substr(0, length)).so_far());
    rest.remove_prefix(length);
  }
  const Verdict whole = replay.finish();
  const std::int64_t records = note(whole);
  for (const Attempt& attempt : whole.attempts) {
    if (records_at_crash[attempt.number] == attempt.records)
      worst.erase({attempt.number, "ending", Severity::kCritical});
  }
  total.records += records;
  fmt::print("{:>7} records  {}\n", records, path);
  for (const auto& [key, finding] : worst) {
    ++(finding.severity == Severity::kCritical ? total.critical : total.warnings);
    total.lines += finding.count;
    fmt::print("{:>15}  {}\n", name_of(finding.severity), finding.summary);
  }
}

}  // namespace
}  // namespace nanwatch

int main(int argc, char** argv) try {
  nanwatch::Alarms total;
  for (int index = 1; index < argc; ++index) nanwatch::replay_log(argv[index], total);
  fmt::print("{} critical findings and {} warnings, about {} lines, in {} records\n",
             total.critical, total.warnings, total.lines, total.records);
  return total.critical == 0 && total.warnings * 1000 < total.records ? 0 : 1;
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 2;
}
