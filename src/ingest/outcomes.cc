#include "ingest/outcomes.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "detect/summary/failure_detail.h"
#include "detect/verdict/failure/failure.h"
#include "util/hash.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMostHostsIndexed = 8;

std::string outcome_key(const std::string& run, int attempt) {
  return fmt::format("attempt/{}/{}/", run, attempt);
}

// Failures that may resemble this one are listed under these prefixes, so that a database of many
// runs need not be searched. An entry may be out of date: it only says where to look.
std::vector<std::string> index_prefixes(const Failure& failure) {
  std::vector<std::string> prefixes;
  if (is_cancellation(failure.kind)) return prefixes;
  for (const std::string& host : failure.hosts) {
    if (failure.cure != Cure::kNone && prefixes.size() < kMostHostsIndexed)
      prefixes.push_back(fmt::format("failed-on/{}/", host));
  }
  if (failure.after.known()) {
    prefixes.push_back(
        fmt::format("failed-with/{:x}/",
                    stable_hash(wording_of(failure.error) + position_text(failure.after, "step"))));
  }
  return prefixes;
}

Json outcome_json(const std::string& run, const Attempt& attempt) {
  Json json = {{"run", run},
               {"attempt", attempt.number},
               {"status", name_of(attempt.status)},
               {"ending", name_of(attempt.ending)}};
  if (attempt.last_finite &&
      (attempt.status == Status::kDiverged || attempt.ending != Ending::kRunning))
    json["last_finite"] = position_json(attempt.last_finite->position);
  if (const auto& onset = attempt.onset) {
    json["onset"] = position_json(onset->position);
    json["onset"].update({{"evidence", name_of(onset->evidence)},
                          {"metric", onset->metric},
                          {"file", onset->file},
                          {"line", onset->line}});
  }
  if (const auto& failure = attempt.failure) {
    json["failure"] = {{"kind", name_of(failure->kind)}, {"cure", name_of(failure->cure)},
                       {"ranks", failure->ranks},        {"hosts", failure->hosts},
                       {"error", failure->error},        {"file", failure->file},
                       {"line", failure->line},          {"after", position_json(failure->after)}};
  }
  return json;
}

// As much of it as resemblance() looks at.
Failure stored_failure(const Json& json) {
  return {.kind = enum_named<FailureKind>(json.at("kind").get<std::string>())
                      .value_or(FailureKind::kCancelled),
          .cure = enum_named<Cure>(json.at("cure").get<std::string>()).value_or(Cure::kNone),
          .hosts = json.at("hosts").get<std::vector<std::string>>(),
          .error = json.at("error").get<std::string>(),
          .file = json.at("file").get<std::string>(),
          .line = json.at("line").get<std::int64_t>(),
          .after = position_from(json.at("after"))};
}

std::optional<Recurrence> resemblance_to(const std::string& outcome, const Verdict& verdict) try {
  const Json json = Json::parse(outcome);
  const Failure& failure = *verdict.latest().failure;
  const Failure other = stored_failure(json.at("failure"));
  // One log can be stored under two names.
  if (json.at("run") == verdict.run || (other.file == failure.file && other.line == failure.line))
    return std::nullopt;
  auto recurrence = resemblance(failure, other);
  if (recurrence) {
    recurrence->run = json.at("run").get<std::string>();
    recurrence->attempt = json.at("attempt").get<int>();
  }
  return recurrence;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace

void save_outcomes(const Verdict& verdict, KeyValueStore& ledger) {
  const auto put = [&](const std::string& key, std::string value) {
    if (ledger.read(key)[key] != value) ledger.put(key, std::move(value));
  };
  for (const Attempt& attempt : verdict.attempts) {
    if (attempt.number == 0 && !attempt.failure) continue;
    const std::string key = outcome_key(verdict.run, attempt.number);
    put(key, json_text(outcome_json(verdict.run, attempt)));
    if (!attempt.failure) continue;
    for (const std::string& prefix : index_prefixes(*attempt.failure)) put(prefix + key, key);
  }
  // A late file can join attempts, and a first record ends the time before any.
  if (verdict.latest().number > 0 || !verdict.latest().failure)
    ledger.erase(outcome_key(verdict.run, 0));
  for (int number = verdict.latest().number + 1;; ++number) {
    const std::string key = outcome_key(verdict.run, number);
    if (!ledger.read(key).contains(key)) return;
    ledger.erase(key);
  }
}

void recall_other_runs(const LedgerEntries& entries, Verdict& verdict) {
  auto& failure = verdict.latest().failure;
  if (!failure || failure->again) return;
  for (const std::string& prefix : index_prefixes(*failure)) {
    for (const auto& [listed, key] : entries(prefix)) {
      failure->again = resemblance_to(entries(key)[key], verdict);
      if (failure->again) return;
    }
  }
}

}  // namespace nanwatch
