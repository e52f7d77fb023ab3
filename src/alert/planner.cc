#include "alert/planner.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/phrases.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr int kMostSpreadUpdates = 2;  // Isolated, then staggered.
constexpr int kFreeReopenings = 2;
constexpr std::chrono::minutes kBetweenReopenings{10};
constexpr std::chrono::minutes kRepeatClosedFor{5};
constexpr int kMostSuspectUpdates = 3;
// Ranks report one after another, and until the last has, it looks like the silent one.
constexpr std::chrono::seconds kSuspectSettles{2};

// Empty while nothing is suspected.
std::string suspect_of(const Attempt& attempt, Incident::Kind kind) {
  if (kind == Incident::Kind::kFailure)
    return attempt.failure ? printable(failure_text(*attempt.failure)) : "";
  const bool is_error = attempt.failure && attempt.failure->kind != FailureKind::kHang;
  return attempt.suspect_ranks.empty() || is_error ? "" : ranks_text(attempt.suspect_ranks);
}

}  // namespace

AlertPlanner::AlertPlanner(const std::string& memory, bool tell_missed)
    : tell_missed_(tell_missed && !memory.empty()) {
  const Json saved = Json::parse(memory, nullptr, false);
  if (!saved.is_object()) return;
  for (const auto& entry : saved.items()) {
    const Json& told = entry.value();
    told_[entry.key()] = {told.value("opened", false), told.value("scanned", false),
                          told.value("spread", 0),     told.value("spread_updates", 0),
                          told.value("severity", 0),   told.value("closed", std::int64_t{0}),
                          told.value("note", ""),      told.value("reopenings", 0),
                          told.value("suspect", ""),   told.value("suspect_updates", 0)};
  }
}

std::string AlertPlanner::memory() const {
  Json saved = Json::object();
  for (const auto& [id, told] : told_) {
    saved[id] = {{"opened", told.opened},     {"scanned", told.scanned},
                 {"spread", told.spread},     {"spread_updates", told.spread_updates},
                 {"severity", told.severity}, {"closed", told.closed},
                 {"note", told.note},         {"reopenings", told.reopenings},
                 {"suspect", told.suspect},   {"suspect_updates", told.suspect_updates}};
  }
  return json_text(saved);
}

bool AlertPlanner::has_new_suspect(AlertHistory& told, std::string suspect, bool ended,
                                   WallTime now) {
  if (std::exchange(told.next_suspect, suspect) != suspect) told.next_since = now;
  if (suspect.empty() || suspect == told.suspect || told.suspect_updates == kMostSuspectUpdates ||
      (!ended && now - told.next_since < kSuspectSettles))
    return false;
  told.suspect = std::move(suspect);
  ++told.suspect_updates;
  return true;
}

std::vector<Update> AlertPlanner::advance(AlertHistory& told, const Incident& incident,
                                          const RunStatus& run, WallTime now) {
  const Verdict& verdict = *run.verdict;
  const bool again = told.closed != 0;
  if (again) {
    // A run that flickers between NaN and finite must not flood a channel.
    const bool matters = told.reopenings < kFreeReopenings || verdict.latest().confirmed ||
                         incident.kind == Incident::Kind::kStall ||
                         now - WallTime(Duration(told.closed)) >= kBetweenReopenings;
    if (incident.state != Incident::State::kOpen || !matters) return {};
    told = {.severity = told.severity, .reopenings = told.reopenings + 1};
  }
  const bool first = !std::exchange(told.opened, true);
  if (first && !again) told.severity = static_cast<int>(incident.severity);
  if (incident.state != Incident::State::kOpen) {
    told.closed = now.time_since_epoch().count();
    return {incident.state == Incident::State::kRecovered ? Update::kRecovered
                                                          : Update::kSuperseded};
  }
  std::vector<Update> updates;
  if (first) updates.push_back(again ? Update::kReopened : Update::kOpened);
  if (incident.kind == Incident::Kind::kFailure || incident.kind == Incident::Kind::kStall) {
    if (first) told.suspect = suspect_of(verdict.latest(), incident.kind);
    if (has_new_suspect(told, suspect_of(verdict.latest(), incident.kind), run.ended, now))
      updates.push_back(Update::kSuspect);
  }
  if (incident.kind == Incident::Kind::kFailure && verdict.latest().status != Status::kDiverged &&
      verdict.resume.found > 0 && !std::exchange(told.scanned, true))
    updates.push_back(Update::kScanned);
  if (incident.kind != Incident::Kind::kDivergence) return updates;
  const int spread = static_cast<int>(verdict.latest().spread.kind);
  if (verdict.latest().spread.kind != SpreadKind::kUnknown && spread != told.spread &&
      told.spread_updates < kMostSpreadUpdates) {
    told.spread = spread;
    if (!first) {
      ++told.spread_updates;
      updates.push_back(Update::kSpread);
    }
  }
  if (verdict.resume.state == ResumeAdvice::State::kDone && !std::exchange(told.scanned, true)) {
    updates.push_back(Update::kScanned);
  }
  return updates;
}

Notice AlertPlanner::notice(Update update, const RunStatus& run, Incident incident,
                            const AlertHistory& told, WallTime now) {
  incident.severity = static_cast<Severity>(told.severity);
  return {.update = update,
          .verdict = run.verdict,
          .incident = std::move(incident),
          .note = told.note,
          .time = now};
}

std::vector<Notice> AlertPlanner::observe(const RunStatus& run, WallTime now) {
  liveness_.observe(run);
  const bool tell_missed = std::exchange(tell_missed_, false);
  std::erase_if(told_, [&](const auto& entry) {
    return std::ranges::count(run.incidents, entry.first, &Incident::id) == 0;
  });
  std::vector<Notice> notices;
  for (const Incident& incident : run.incidents) {
    const auto [entry, unseen] = told_.try_emplace(incident.id);
    AlertHistory& told = entry->second;
    // One that came and went between two reads is still news, unless its attempt is over too.
    const bool news =
        incident.state == Incident::State::kOpen
            ? liveness_.live(incident) || (unseen && (tell_missed || run.onset_appeared))
            : unseen && run.fresh && incident.state == Incident::State::kRecovered;
    if (!told.opened && (!incident.alerts || !news)) continue;
    if (told.closed != 0 && !news) continue;
    for (const Update update : advance(told, incident, run, now)) {
      notices.push_back(notice(update, run, incident, told, now));
    }
  }
  return notices;
}

std::vector<Notice> AlertPlanner::action(const RunStatus& run, const Incident& incident,
                                         std::string note, WallTime now) {
  const auto found = told_.find(incident.id);
  if (found == told_.end() || !found->second.opened || found->second.closed != 0) return {};
  found->second.note = std::move(note);
  return {notice(Update::kAction, run, incident, found->second, now)};
}

std::vector<Notice> AlertPlanner::standing(const RunStatus& run, WallTime now) const {
  std::vector<Notice> notices;
  for (const Incident& incident : run.incidents) {
    const auto found = told_.find(incident.id);
    if (found == told_.end() || !found->second.opened) continue;
    const AlertHistory& told = found->second;
    const WallTime closed{Duration(told.closed)};
    if (told.closed == 0) {
      notices.push_back(notice(Update::kOpened, run, incident, told, now));
    } else if (now - closed < kRepeatClosedFor && incident.state != Incident::State::kOpen) {
      notices.push_back(notice(Update::kRecovered, run, incident, told, closed));
    }
  }
  return notices;
}

}  // namespace nanwatch
