#include "alert/notice.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "alert/email.h"
#include "render/verdict_json.h"
#include "render/verdict_words.h"
#include "util/error.h"
#include "util/text.h"

namespace nanwatch {
namespace {

using namespace std::chrono_literals;

// Slack's limits are 3,000 characters a section and 50 blocks; escaping can make a text five times
// as long.
constexpr std::size_t kMostSlackText = 560;
constexpr std::size_t kMostSlackFacts = 20;

bool is_open(const Notice& notice) { return notice.incident.state == Incident::State::kOpen; }

std::string scan_text(const ResumeAdvice& advice) {
  if (!advice.resume_from && !advice.problem.empty()) return advice.problem;
  if (advice.scanned == 0) return "found no checkpoint to scan";
  return fmt::format("{}; {} scanned, {} unusable",
                     advice.resume_from ? "resume from " + *advice.resume_from
                                        : std::string("no checkpoint is safe to resume from"),
                     advice.scanned, advice.unusable);
}

std::string fact_text(const Fact& fact) {
  return printable(fmt::format("{}: {}{}", fact.label, fact.text,
                               fact.source.empty() ? "" : " (" + fact.source + ")"));
}

std::vector<std::string> details_of(const Notice& notice) {
  std::vector<std::string> lines;
  if (!is_open(notice) || notice.update == Update::kTest) return lines;
  for (const Fact& fact : facts_of(*notice.verdict)) lines.push_back(fact_text(fact));
  if (!notice.verdict->next_step.empty()) {
    lines.push_back(printable("next: " + notice.verdict->next_step));
  }
  return lines;
}

std::string context_of(const Notice& notice) {
  return fmt::format("nanwatch, {}{}, incident {}", name_of(notice.incident.severity),
                     notice.slurm_job.empty() ? "" : ", job " + notice.slurm_job,
                     notice.incident.id);
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json webhook_json(const Notice& notice) {
  const Incident& incident = notice.incident;
  Json json = verdict_json(*notice.verdict);
  json["incident_id"] = incident.id;
  json["update"] = name_of(notice.update);
  json["message"] = notice_text(notice);
  json["incident"] = {{"kind", name_of(incident.kind)}, {"state", name_of(incident.state)},
                      {"rule", incident.rule},          {"severity", name_of(incident.severity)},
                      {"summary", incident.summary},    {"opened", time_text(incident.opened)}};
  json["slurm_job"] = text_or_null(notice.slurm_job);
  json["time"] = time_text(notice.time);
  return json;
}

// Angle brackets make links and mentions. Slack wants these three replaced and nothing else.
std::string slack_escaped(std::string_view text) {
  std::string result;
  for (const char c : shortened(text, kMostSlackText)) {
    result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return result;
}

// Markdown has no escape for the underscore in simple_loss, so every text is plain_text.
Json slack_plain(std::string_view text) {
  return {{"type", "plain_text"}, {"text", slack_escaped(text)}, {"emoji", false}};
}

Json slack_json(const Notice& notice) {
  Json blocks = Json::array();
  const auto add_section = [&](std::string_view text) {
    blocks.push_back({{"type", "section"}, {"text", slack_plain(text)}});
  };
  add_section(notice_text(notice));
  if (notice.update == Update::kOpened) {
    std::vector<std::string> details = details_of(notice);
    details.resize(std::min(details.size(), kMostSlackFacts));
    for (const std::string& line : details) add_section(line);
  }
  blocks.push_back(
      {{"type", "context"}, {"elements", Json::array({slack_plain(context_of(notice))})}});
  return {{"text", slack_escaped(notice_text(notice))}, {"mrkdwn", false}, {"blocks", blocks}};
}

std::string email_of(const Notice& notice) {
  std::vector<std::string> lines = {notice_text(notice), ""};
  std::ranges::move(details_of(notice), std::back_inserter(lines));
  lines.insert(lines.end(), {"", context_of(notice)});
  return email_message(notice_text(notice), lines, notice.incident.id, notice.time);
}

// "NanwatchDivergence"
std::string alert_name(Incident::Kind kind) {
  std::string name(name_of(kind));
  name.front() = static_cast<char>(std::toupper(name.front()));
  return "Nanwatch" + name;
}

Json alertmanager_json(const Notice& notice) {
  const Incident& incident = notice.incident;
  const bool test = notice.update == Update::kTest;
  // The labels are the alert's identity, so whatever can change is an annotation.
  const Json labels = {{"alertname", test ? "NanwatchTest" : alert_name(incident.kind)},
                       {"run", printable(notice.verdict->run)},
                       {"incident", incident.id},
                       {"severity", name_of(incident.severity)}};
  std::string description;
  for (const std::string& line : details_of(notice)) description += line + "\n";
  Json annotations = {{"summary", printable(notice.verdict->run + ": " + incident.summary)},
                      {"description", description},
                      {"rule", incident.rule},
                      {"opened", time_text(incident.opened)}};
  if (!notice.note.empty()) annotations["action"] = printable(notice.note);
  if (!notice.slurm_job.empty()) annotations["slurm_job"] = notice.slurm_job;
  if (const auto& path = notice.verdict->resume.resume_from; path && is_open(notice)) {
    annotations["resume_from"] = printable(*path);
  }
  // A start older than group_wait notifies at once. The end is distant in every post, because the
  // daemon may die with its job at any moment, and that must not read as "resolved". A resolving
  // post ends in the past even on a server whose clock is a little behind.
  const WallTime starts = std::min(incident.opened, notice.time) - 1min;
  const WallTime ends = test              ? notice.time + 5min
                        : is_open(notice) ? notice.time + std::chrono::weeks(1)
                                          : notice.time - 30s;
  return Json::array({Json{{"labels", labels},
                           {"annotations", annotations},
                           {"startsAt", time_text(starts)},
                           {"endsAt", time_text(ends)}}});
}

}  // namespace

std::string notice_text(const Notice& notice) {
  std::string news = notice.incident.summary;
  if (notice.update == Update::kReopened) news = "again: " + news;
  if (notice.update == Update::kSpread || notice.update == Update::kSuspect)
    news = "more is known: " + news;
  if (notice.update == Update::kScanned) news = scan_text(notice.verdict->resume);
  if (notice.update == Update::kAction) news = notice.note;
  if (notice.update == Update::kRecovered) news = "recovered (was: " + news + ")";
  if (notice.update == Update::kSuperseded) news = "a new attempt has begun (was: " + news + ")";
  return printable(notice.verdict->run + ": " + news);
}

std::string notice_body(const Notice& notice, Destination::Kind kind) {
  if (kind == Destination::Kind::kSlack) return json_text(slack_json(notice));
  if (kind == Destination::Kind::kAlertmanager) return json_text(alertmanager_json(notice));
  if (kind == Destination::Kind::kEmail) return email_of(notice);
  return json_text(webhook_json(notice));
}

Notice test_notice(WallTime now) {
  auto verdict = std::make_shared<Verdict>();
  verdict->run = "nanwatch-test";
  return {.update = Update::kTest,
          .verdict = verdict,
          .incident = {.id = fmt::format("test-{}", now.time_since_epoch().count()),
                       .kind = Incident::Kind::kRule,
                       .rule = "test",
                       .summary = "a test from nanwatch check --send-test; no run is in trouble",
                       .opened = now},
          .time = now};
}

}  // namespace nanwatch
