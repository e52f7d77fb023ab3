#include "store/snapshot_v1.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace nanwatch::v1 {
namespace {

using Convert = std::function<Json(const Json&)>;

std::vector<std::string> words(std::string_view text) {
  std::vector<std::string> all;
  for (const auto word : std::views::split(text, ' ')) all.emplace_back(word.begin(), word.end());
  return all;
}

// An array of fields as an object with these names, of which some need converting themselves.
Convert fields(std::string_view names, std::vector<std::pair<std::string, Convert>> inner = {}) {
  return [names = words(names), inner = std::move(inner)](const Json& old) {
    Json object = Json::object();
    for (std::size_t index = 0; index < std::min(names.size(), old.size()); ++index) {
      if (!old.at(index).is_null()) object[names[index]] = old.at(index);
    }
    for (const auto& [name, convert] : inner) {
      if (object.contains(name)) object[name] = convert(object[name]);
    }
    return object;
  };
}

// A list, whose items take the converters in turn. A map is a list of keys and values.
Convert list_of(std::vector<Convert> in_turn) {
  return [in_turn = std::move(in_turn)](const Json& old) {
    Json list = Json::array();
    for (const Json& item : old) list.push_back(in_turn[list.size() % in_turn.size()](item));
    return list;
  };
}

Convert numbered(std::string_view names) {
  return [names = words(names)](const Json& old) { return Json(names.at(old.get<std::size_t>())); };
}

// Moves these fields out of `object`, into one of their own. "old:new" also renames.
Json take(Json& object, std::string_view names) {
  Json taken = Json::object();
  for (const std::string& word : words(names)) {
    const std::string name = word.substr(0, word.find(':'));
    if (object.contains(name)) taken[word.substr(word.find(':') + 1)] = std::move(object[name]);
    object.erase(name);
  }
  return taken;
}

const Convert kPosition = fields("epoch step");
const Convert kPoint = fields("line position time metric value", {{"position", kPosition}});
const Convert kStreak = fields("records steps");
const Convert kBaseline = fields("count log_mean typical recent_log log_variance");
const std::vector<std::string> kRules = words(
    "nan_onset grad_norm missing_loss zero_loss loss_scale skipped_updates frozen_loss explosion");
constexpr int kRecoveredTrack = 3;

Convert text_decoder_state() {
  const Convert prefix = fields(
      "task local host worker on_stderr own_rank world own_host time starts_line tears over_limit");
  const Convert text = fields("text line prefix", {{"prefix", prefix}});
  const Convert frame = fields("step total");
  const Convert held = [record = fields("from_head format rule position cut own_length joins",
                                        {{"from_head", text}, {"position", kPosition}})](
                           const Json& old) {
    Json object = record(old);
    object.erase("rule");  // An index into a parser file; the rule is found again from the text.
    return object;
  };
  const Convert stream = fields(
      "label host tied_rank mixed world torn loose held drawn training_total frame other_frame "
      "awaited epoch epoch_format",
      {{"torn", list_of({text})},
       {"loose", text},
       {"held", held},
       {"drawn", kPosition},
       {"frame", frame},
       {"other_frame", frame}});
  return fields(
      "lines input records_by_format streams torn_texts redrawn_line torn_last tasks_are_nodes "
      "yearless_time example",
      {{"lines", fields("partial newlines after_return over_limit")},
       {"input", fields("bytes lines unrecognised_lines cut_lines over_limit_lines nul_bytes")},
       {"streams", list_of({fields("task local host worker"), stream})},
       {"redrawn_line", text},
       {"torn_last", prefix},
       {"example", text}});
}

Json convert_event(const Json& old) {
  static const Convert kOccurrence =
      fields("point after good_records text summary tensor path named_rank named_host",
             {{"point", kPoint}, {"after", kPosition}});
  static const Convert kEvent =
      fields("name source kind tentative detail count first latest",
             {{"kind", numbered("start finished crashed cancelled timeout save busy identity node "
                                "setting progress skip clue warning nonfinite fatal routine")},
              {"first", kOccurrence},
              {"latest", kOccurrence}});
  Json event = kEvent(old);
  Json traits = take(event, "tentative detail");
  traits["cascade"] = event.at("name") == "peer_lost";
  event["traits"] = std::move(traits);
  return event;
}

// `segment` still has its old fields, by name.
void add_episode(const Json& old, const Json& segment, const std::string& loss_name,
                 Json& episodes) {
  static const Convert kEpisode = fields(
      "track first first_rule text values step_from_bar in_running_mean mean_is_finite "
      "estimated_step good_before last length streaks fired drawn_before",
      {{"first", kPoint},
       {"good_before", kPoint},
       {"last", kPosition},
       {"length", kStreak},
       {"streaks", list_of({kStreak})}});
  Json episode = kEpisode(old);
  const Json numbers = take(episode, "track first_rule streaks fired");
  const std::string& rule = kRules.at(numbers.at("first_rule"));
  const std::int64_t length = episode.at("length").at("records");
  episode["first_rule"] = rule;
  if (rule == "frozen_loss" || rule == "explosion") episode["track"] = rule;
  for (std::size_t index = 0; index < kRules.size(); ++index) {
    const Json& streak = numbers.at("streaks").at(index);
    const bool fired = (numbers.at("fired").get<unsigned>() >> index & 1) != 0;
    if (!fired && streak.at("records") == 0) continue;
    episode["symptoms"].push_back(
        {{"rule", kRules[index]},
         {"opening", streak.at("records") == length ? streak : Json::object()},
         {"latest", streak},
         {"fired", fired}});
  }
  episode["awaits_metric"] = episode["metric_was_finite"] =
      !loss_name.empty() && episode.at("first").at("metric") == loss_name;
  episode["main_loss_is_fine"] = rule == "nan_onset" && std::isfinite(segment.value("loss", NAN));
  const std::int64_t starts_at =
      episode.contains("good_before") ? episode.value<std::int64_t>("drawn_before", 1) : 0;
  episode["starts_at"] = starts_at;
  if (numbers.at("track") != kRecoveredTrack) return episodes["open"].push_back(std::move(episode));
  episode["ended_at"] = starts_at + length;
  episodes["recovered"] = std::move(episode);
}

// What rules now keep about a segment's start, as far as its first and lowest loss tell.
Json rule_states_of(const Json& segment, const std::string& loss_name) {
  if (!segment.contains("first_loss")) return Json::array();
  const Json& records = segment.at("fingerprint").at("count");
  Json first = segment.at("first");
  Json lowest = segment.at("last");
  first["metric"] = lowest["metric"] = loss_name;
  first["value"] = segment.at("first_loss");
  lowest["value"] = segment.at("lowest_loss");
  const Json low = {{"point", lowest},
                    {"index", records.get<std::int64_t>() - 1},
                    {"before", lowest.at("position")}};
  Json states = Json::array({"frozen_loss", Json{{"first", first}}, "explosion",
                             Json{{"losses", Json::array({Json{{"point", first}}, low, low})}}});
  if (segment.at("lowest_loss") != 0 || segment.at("highest_loss") != 0) return states;
  states.push_back("zero_loss");
  states.push_back({{"first", first}, {"records", records}, {"last", lowest.at("position")}});
  return states;
}

Json convert_segment(const Json& old) {
  static const Convert kSegment = fields(
      "source rank rank_is_presumed label host world launched start_lines shared generation "
      "first_line closed_at_line first_time records good_records nonfinite_records rows "
      "fingerprint "
      "first last last_good loss learning_rate grad_norm loss_scale decaying_mean first_loss "
      "lowest_loss highest_loss losses grad_norms sparkline skips streaks stretches events saves "
      "log_interval working_directory checkpoint_folder pace",
      {{"start_lines", list_of({[](const Json& hash) { return Json(hash.dump()); }})},
       {"fingerprint",
        fields("count first_hash last_hash running_hash milestones strides",
               {{"strides", list_of({fields("first step count", {{"first", kPosition}})})}})},
       {"first", kPoint},
       {"last", kPoint},
       {"last_good", kPoint},
       {"losses", kBaseline},
       {"grad_norms", kBaseline},
       {"sparkline", fields("spans span_length in_last_span")},
       {"events", list_of({convert_event})},
       {"saves",
        list_of({fields("path named after before line time",
                        {{"named", kPosition}, {"after", kPosition}, {"before", kPosition}})})},
       {"pace", fields("last_progress last_fresh usual_gap_ms longest_gap_ms busy")}});
  Json segment = kSegment(old);
  const std::string loss_name =
      segment.contains("last_good") ? segment["last_good"].at("metric").get<std::string>() : "";
  Json episodes = Json::object();
  for (const Json& stretch : segment.at("stretches"))
    add_episode(stretch, segment, loss_name, episodes);
  Json rule_states = take(segment, "streaks");
  rule_states["own"] = rule_states_of(segment, loss_name);

  Json losses =
      take(segment, "first_loss:first lowest_loss:lowest highest_loss:highest losses:usual");
  Json levels =
      take(segment, "grad_norms loss learning_rate grad_norm loss_scale decaying_mean skips");
  if (levels.contains("loss")) {
    const auto not_positive = segment.at("good_records").get<std::int64_t>() -
                              losses.at("usual").at("count").get<std::int64_t>();
    losses.update({{"metric", loss_name},
                   {"latest", levels["loss"]},
                   {"not_positive", std::max<std::int64_t>(0, not_positive)}});
    if (const Json& last = segment.at("last").at("position"); last.contains("step"))
      losses["last_step"] = last["step"];
    levels["losses"].push_back(std::move(losses));
  }
  const Json& fingerprint = segment.at("fingerprint");
  Json repeats = {{"last_hash", fingerprint.at("last_hash")},
                  {"times", fingerprint.at("count") == 0 ? 0 : 1}};
  Json converted = take(segment, "source fingerprint sparkline events saves pace");
  converted["worker"] = take(segment, "rank rank_is_presumed label host world shared");
  converted["bounds"] = take(segment,
                             "launched start_lines:starts generation first_line closed_at_line "
                             "first_time first last last_good");
  converted["counts"] =
      take(segment, "records:training good_records:good nonfinite_records:nonfinite rows");
  converted["settings"] = take(segment, "log_interval working_directory checkpoint_folder");
  converted["repeats"] = std::move(repeats);
  converted["levels"] = std::move(levels);
  converted["episodes"] = std::move(episodes);
  converted["rule_states"] = std::move(rule_states);
  return converted;
}

}  // namespace

Json convert_log_state(const Json& old) {
  static const Convert kLogState =
      fields("number closed rewritten cursor decoder_state summary",
             {{"cursor", fields("path inode offset tail_length tail_hash compressed decoded")},
              {"decoder_state", text_decoder_state()},
              {"summary",
               fields("segments open follows_truncation generation latest_source latest over_limit",
                      {{"segments", list_of({convert_segment})},
                       {"open", list_of({fields("rank label source"), std::identity()})},
                       {"latest", kPosition}})}});
  Json state = kLogState(old);
  if (state.at("cursor").at("decoded") != 0) state["decoder"] = "text";
  return state;
}

Json convert_incidents(const Json& old) {
  const Convert incident = fields("id kind state rule severity summary alerts opened closed anchor",
                                  {{"kind", numbered("divergence stall rule")},
                                   {"state", numbered("open recovered superseded")},
                                   {"severity", numbered("info warning critical")},
                                   {"anchor", fields("log index")}});
  return fields("incidents total", {{"incidents", list_of({incident})}})(old);
}

}  // namespace nanwatch::v1
