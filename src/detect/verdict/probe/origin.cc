#include "detect/verdict/probe/origin.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "detect/attempts/spool_paths.h"
#include "util/text.h"

namespace nanwatch {
namespace {

// Skipped updates come last, because a routine overflow may just precede the real fault.
auto precedence(const ProbeFault& fault) {
  return std::tuple(fault.only_skips, fault.moment.update, fault.moment.batch, fault.phase,
                    fault.shared);
}

Citation cite_note(const ProbedRank& rank, std::int64_t line) {
  return {.file = std::string(rank.log->path), .line = line, .rank = rank.rank()};
}

}  // namespace

const ProbedRank* first_at_fault(const ProbedLaunch& launch,
                                 std::optional<ProbeFault> ProbeNotes::* which) {
  const ProbedRank* first = nullptr;
  for (const ProbedRank& rank : launch) {
    const std::optional<ProbeFault>& fault = rank.notes().*which;
    if (fault && (first == nullptr || precedence(*fault) < precedence(*(first->notes().*which))))
      first = &rank;
  }
  return first;
}

Origin origin_of(const ProbedRank& first, const ProbedLaunch& launch) {
  const ProbeFault& fault = *first.notes().fault;
  Origin origin{.update = fault.moment.update,
                .phase = fault.phase,
                .module = fault.module,
                .detail = fault.detail,
                .file = std::string(first.log->path),
                .line = fault.line};
  for (const ProbedRank& rank : launch) {
    const std::optional<ProbeFault>& own = rank.notes().fault;
    if (own && !own->shared && precedence(*own) == precedence(fault))
      origin.ranks.push_back(rank.rank());
  }
  const bool alone = first.segment->worker.world.value_or(1) == 1;
  // Ranks step alike, so only another rank's sound step can single one out.
  const bool all_at_once = origin.ranks.size() == launch.size() &&
                           (launch.size() > 1 || fault.phase == Phase::kOptimizer);
  if (alone || (!fault.shared && !all_at_once)) {
    origin.rank = first.rank();
    origin.host = first.segment->worker.host;
  }
  if (fault.shared && !alone) origin.detail = "seen only once the ranks' gradients were combined";
  // When all fail at once, no one batch is to blame, unless it is bad in itself.
  if (origin.rank || fault.phase == Phase::kInput) {
    origin.samples = fault.samples;
    if (!fault.batch_file.empty()) {
      origin.batch_file =
          (std::filesystem::path(folder_in(first.log->path)) / fault.batch_file).lexically_normal();
    }
  }
  return origin;
}

void add_probe_findings(const ProbedLaunch& launch, Attempt& attempt) {
  const auto add = [&](Severity severity, std::string summary, Citation where) {
    attempt.findings.push_back({.rule = std::string(kProbeSource),
                                .severity = severity,
                                .summary = std::move(summary),
                                .where = std::move(where)});
  };
  if (const ProbedRank* rank = first_at_fault(launch, &ProbeNotes::survived)) {
    const ProbeFault& fault = *rank->notes().survived;
    if (!fault.only_skips) {
      add(Severity::kInfo,
          fmt::format("update {} was not finite in the {} phase on rank {}, and training went on",
                      fault.moment.update, name_of(fault.phase), rank->rank()),
          cite_note(*rank, fault.line));
    }
  }
  const auto off = std::ranges::find_if(
      launch, [](const ProbedRank& rank) { return !rank.notes().off.empty(); });
  if (off != launch.end()) {
    add(Severity::kWarning,
        fmt::format("the probe of rank {} switched itself off: {}", off->rank(), off->notes().off),
        cite_note(*off, 0));
  }
  const Rank world = launch.front().segment->worker.world.value_or(1);
  if (attempt.origin && std::ssize(launch) < world) {
    add(Severity::kWarning,
        fmt::format("the probe's logs of only {} of {} were read, so another may have been first",
                    launch.size(), counted(world, "rank")),
        cite_note(launch.front(), 1));
  }
  if (attempt.origin && attempt.status != Status::kDiverged) {
    add(Severity::kWarning,
        fmt::format("some weights have not been finite since update {}, though the loss is",
                    attempt.origin->update),
        {.file = attempt.origin->file, .line = attempt.origin->line});
  }
}

}  // namespace nanwatch
