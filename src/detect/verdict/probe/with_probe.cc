#include "detect/verdict/probe/with_probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "detect/attempts/spool_paths.h"
#include "detect/verdict/probe/alignment.h"
#include "detect/verdict/probe/origin.h"
#include "detect/verdict/probe/stacks.h"

namespace nanwatch {
namespace {

// Logs that were last written further apart are not of one launch.
constexpr std::chrono::minutes kWrittenTogether{60};

// The logs behind one attempt.
struct AttemptFiles {
  ProbedLaunch ranks;
  std::string_view folder;  // Empty unless `run` made it.
  std::optional<WallTime> written;
};

class FileIndex {
 public:
  explicit FileIndex(std::span<const LogView> logs) {
    for (const LogView& log : logs) {
      by_number_[log.number] = &log;
      if (is_probe_log(log) && !spool_of(log.path).empty()) spools_.insert(spool_of(log.path));
    }
  }

  [[nodiscard]] AttemptFiles of(const Attempt& attempt) const {
    AttemptFiles files;
    for (const SegmentId id : attempt.segments) {
      const LogView* log = by_number_.at(id.log);
      const Segment& segment = log->summary->segments[id.index];
      if (segment.probe && segment.has_records()) files.ranks.push_back({log, &segment});
      if (spools_.contains(spool_of(log->path)))
        files.folder = std::max(files.folder, folder_in(log->path));
      files.written = std::max(files.written, log->modified);
    }
    std::ranges::sort(files.ranks, {}, &ProbedRank::rank);
    // The console's launches were attached by their order, which one without the probe upsets.
    if (!files.ranks.empty() && !files.folder.empty())
      files.folder = folder_in(files.ranks.front().log->path);
    return files;
  }

  // Each rank's last process, even if it never reached an update.
  [[nodiscard]] ProbedLaunch latest() const {
    std::map<std::string_view, std::map<Rank, ProbedRank>> by_folder;
    for (const auto& [number, log] : by_number_) {
      if (!is_probe_log(*log) || !log->summary->segments.back().probe) continue;
      const ProbedRank rank{log, &log->summary->segments.back()};
      ProbedRank& kept =
          by_folder[folder_in(log->path)].try_emplace(rank.rank(), rank).first->second;
      if (rank.segment->bounds.first_time > kept.segment->bounds.first_time) kept = rank;
    }
    ProbedLaunch launch;
    if (by_folder.empty()) return launch;
    for (const auto& [number, rank] : by_folder.rbegin()->second) launch.push_back(rank);
    return launch;
  }

 private:
  std::map<std::uint32_t, const LogView*> by_number_;
  std::set<std::string_view> spools_;
};

Order order_of(const AttemptFiles& a, const AttemptFiles& b) {
  if (!a.folder.empty() && !b.folder.empty())
    return a.folder == b.folder  ? Order::kSame
           : a.folder < b.folder ? Order::kBefore
                                 : Order::kAfter;
  if (!a.written || !b.written || abs(*a.written - *b.written) < kWrittenTogether)
    return Order::kSame;
  return a.written < b.written ? Order::kBefore : Order::kAfter;
}

// One launch, as the answer has it and as the probe does. They are one where the probe leads.
struct SeenTwice {
  [[nodiscard]] bool probe_leads() const { return attempt == probed; }
  [[nodiscard]] std::optional<std::int64_t> resumed_at() const {
    return ranks.front().notes().resumed_at;
  }

  Attempt* attempt = nullptr;
  const Attempt* probed = nullptr;
  ProbedLaunch ranks;
};

// The latest first.
std::vector<SeenTwice> pair_attempts(Verdict& answer, const Verdict& probed,
                                     const FileIndex& index) {
  std::vector<SeenTwice> pairs;
  auto attempt = answer.attempts.rbegin();
  auto own = probed.attempts.rbegin();
  while (attempt != answer.attempts.rend() && own != probed.attempts.rend()) {
    AttemptFiles files = index.of(*own);
    const Order order = order_of(index.of(*attempt), files);
    if (order == Order::kSame && !files.ranks.empty())
      pairs.push_back({&*attempt, &*own, std::move(files.ranks)});
    if (order != Order::kBefore) ++attempt;
    if (order != Order::kAfter) ++own;
  }
  return pairs;
}

// A checkpoint holds the optimizer's count, which is at least this after so many updates.
void set_safe_count(const SeenTwice& seen) {
  const std::optional<Position>& safe = seen.probed->safe_until;
  if (!safe || !seen.resumed_at()) return;
  seen.attempt->safe_global_step =
      *seen.resumed_at() + std::min(safe->step.value_or(0), seen.attempt->origin->update - 1);
}

// The trainer's log has yet to show the death, or hides it.
void take_death(const SeenTwice& seen) {
  Attempt& attempt = *seen.attempt;
  const Attempt& probed = *seen.probed;
  const Origin& origin = *attempt.origin;
  attempt.status = Status::kDiverged;
  attempt.wants_scan = probed.wants_scan;
  attempt.onset = probed.onset;
  attempt.onset_segment = probed.onset_segment;
  attempt.onset_span.reset();
  attempt.spread = {};
  if (probed.onset->position.step != origin.update) attempt.onset->values = "weights not finite";
  attempt.onset->position = origin.position;
  const auto about_onset = std::ranges::find_if(probed.findings, [&](const Finding& finding) {
    return finding.where && finding.where->line == probed.onset->line &&
           finding.where->file == probed.onset->file;
  });
  if (about_onset != probed.findings.end()) {
    Finding& finding = *attempt.findings.insert(attempt.findings.begin(), *about_onset);
    finding.where->position = origin.position;
    finding.summary = fmt::format("the probe finds it not finite from update {} on", origin.update);
  }
  if (attempt.last_finite && !is_before(attempt.last_finite->position, origin.position)) {
    attempt.last_finite = probed.last_finite;
    if (attempt.last_finite) {
      attempt.last_finite->position = origin.position;
      if (origin.position.step) --*attempt.last_finite->position.step;
      if (probed.last_finite->position.step != origin.update - 1)
        attempt.last_finite->value.reset();
    }
  }
  if (origin.position.step) return;
  attempt.safe_until.reset();
  set_safe_count(seen);
}

void add_origin(const SeenTwice& seen) {
  Attempt& attempt = *seen.attempt;
  const Attempt& probed = *seen.probed;
  const ProbedRank* first = first_at_fault(seen.ranks, &ProbeNotes::fault);
  const bool in_weights = std::ranges::any_of(seen.ranks, [](const ProbedRank& rank) {
    return rank.notes().fault && rank.notes().fault->in_weights;
  });
  const bool diverged = attempt.status == Status::kDiverged;
  // One bad loss may be a batch that the trainer skips, and is no news until it lasts.
  const bool dead = probed.status == Status::kDiverged && (in_weights || probed.confirmed);
  if (first == nullptr || !(diverged || dead || in_weights)) return;

  const ProbeMoment& moment = first->notes().fault->moment;
  Origin& origin = attempt.origin.emplace(origin_of(*first, seen.ranks));
  origin.position =
      seen.probe_leads() ? Position{.step = origin.update} : align(moment, seen.ranks, attempt);
  if (seen.probe_leads()) {
    set_safe_count(seen);
  } else if (dead) {
    attempt.confirmed = (diverged && attempt.confirmed) || probed.confirmed;
    // While the job's own output looks healthy, nothing else stops it.
    attempt.may_stop = diverged && (attempt.may_stop || probed.may_stop);
    attempt.main_loss_is_nonfinite =
        diverged && (attempt.main_loss_is_nonfinite || probed.main_loss_is_nonfinite);
    if (!diverged) take_death(seen);
  }
  if (origin.rank) attempt.spread.origin_ranks = origin.ranks;
  if (attempt.status == Status::kDiverged && attempt.safe_until &&
      is_at_or_before(origin.position, *attempt.safe_until)) {
    attempt.safe_until = Position{origin.position.epoch, *origin.position.step - 1};
    if (!seen.probe_leads()) attempt.safe_global_step.reset();
  }
}

// Whether `later` died where `earlier` did. Empty unless it is known to have got there.
std::optional<bool> came_back(const SeenTwice& earlier, const SeenTwice& later) {
  const Origin& origin = *earlier.attempt->origin;
  const Attempt& attempt = *later.attempt;
  const std::optional<Origin>& again = attempt.origin;
  if (again && again->rank == origin.rank && !origin.samples.empty() &&
      again->samples == origin.samples)
    return true;
  if (!later.probe_leads() && origin.position.step && (!again || again->position.step)) {
    if (again && compare(again->position, origin.position) == Order::kSame) return true;
    Position start = attempt.first;
    if (start.step) *start.step -= attempt.log_interval.value_or(1);
    const Position good =
        again ? again->position : attempt.last_finite.value_or(Citation()).position;
    const bool passed = is_before(start, origin.position) && is_before(origin.position, good);
    return passed ? std::optional(false) : std::nullopt;
  }
  if (!earlier.resumed_at() || !later.resumed_at()) return std::nullopt;
  const std::int64_t due = *earlier.resumed_at() + origin.update - *later.resumed_at();
  if (again && again->update == due) return true;
  const std::int64_t reached = again ? again->update : later.probed->furthest.step.value_or(0);
  return due > 0 && reached > due ? std::optional(false) : std::nullopt;
}

void compare_deaths(const SeenTwice& earlier, const SeenTwice& later) {
  if (!earlier.attempt->origin || earlier.attempt->status != Status::kDiverged) return;
  const std::optional<bool> back = earlier.attempt->origin->came_back = came_back(earlier, later);
  std::optional<Repeat>& repeat = later.attempt->repeat;
  if (back == true) {
    repeat = Repeat{earlier.attempt->number, true, repeat && repeat->same_host};
  } else if (repeat && repeat->attempt == earlier.attempt->number &&
             (back || later.probe_leads())) {
    // The same logged step, or the same update of different launches, is not the same batch.
    repeat->same_step = false;
    if (!repeat->same_host) repeat.reset();
  }
}

bool probe_must_lead(const Verdict& logged, const Verdict& probed, const FileIndex& index) {
  if (probed.total_records == 0) return false;
  if (!logged.latest().furthest.known() && logged.latest().records == 0) return true;
  return probed.latest().status == Status::kDiverged &&
         order_of(index.of(logged.latest()), index.of(probed.latest())) == Order::kBefore;
}

}  // namespace

bool is_probe_log(const LogView& log) {
  return !log.summary->segments.empty() && log.summary->segments.front().probe.has_value();
}

Judgement with_probe(Judgement logged, Judgement probed, std::span<const LogView> logs,
                     const Source& probe) {
  const FileIndex index(logs);
  Judgement& answer = probe_must_lead(logged.verdict, probed.verdict, index) ? probed : logged;
  const std::vector<SeenTwice> pairs = pair_attempts(answer.verdict, probed.verdict, index);
  for (const SeenTwice& seen : pairs) {
    Attempt& attempt = *seen.attempt;
    attempt.probed = true;
    attempt.world_size = std::max(attempt.world_size, seen.probed->world_size);
    add_origin(seen);
    if (&attempt != &answer.verdict.latest()) add_stacks(seen.ranks, attempt);
    add_probe_findings(seen.ranks, attempt);
    std::ranges::stable_sort(attempt.findings, std::greater(), &Finding::severity);
    // An incident stays the same one whichever log first showed it.
    for (const ProbedRank& rank : seen.ranks) {
      const auto place = rank.segment - rank.log->summary->segments.data();
      attempt.segments.push_back({rank.log->number, static_cast<std::uint32_t>(place)});
    }
    std::ranges::sort(attempt.segments);
    attempt.segments.erase(std::ranges::unique(attempt.segments).begin(), attempt.segments.end());
  }
  for (std::size_t later = 0; later + 1 < pairs.size(); ++later)
    compare_deaths(pairs[later + 1], pairs[later]);

  Attempt& latest = answer.verdict.latest();
  const ProbedLaunch last_launch = index.latest();
  if (!last_launch.empty() && index.of(latest).folder <= folder_in(last_launch[0].log->path))
    add_stacks(last_launch, latest);
  if (latest.origin && latest.status == Status::kDiverged)
    answer.verdict.next_step = probe.advice.at(std::string(name_of(latest.origin->phase)));
  return std::move(answer);
}

}  // namespace nanwatch
