// Replays healthy logs line by line, asking for a verdict after each, to count false alarms:
//
//   build/replay_logs LOG...
//
// A rule warns once in an attempt, however many lines it then counts. A crash that the whole log
// bears out is no false alarm. Exits with 1 on any other critical finding, or at one warning per
// 1,000 records.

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
  const auto note = [&](const Verdict& verdict) {
    for (const Finding& finding : verdict.latest().findings) {
      if (finding.severity == Severity::kInfo) continue;
      const auto [known, added] =
          worst.try_emplace({verdict.latest().number, finding.rule, finding.severity}, finding);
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
    if (attempt.failure) worst.erase({attempt.number, "ending", Severity::kCritical});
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
