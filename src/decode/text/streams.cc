#include "decode/text/streams.h"

#include <fmt/ranges.h>

#include "decode/text/numbers.h"

namespace nanwatch {
namespace {

std::string label_of(const LinePrefix& prefix) {
  std::vector<std::string> parts;
  if (prefix.task) {
    parts.push_back(fmt::format("node {}", *prefix.task));
  } else if (!prefix.host.empty()) {
    parts.push_back(prefix.host);
  }
  if (!prefix.worker.empty()) parts.push_back(prefix.worker);
  if (prefix.local) parts.push_back(fmt::format("local rank {}", *prefix.local));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void tie(ProcessOutput& stream, Rank rank) {
  stream.mixed = stream.mixed || stream.tied_rank.value_or(rank) != rank;
  stream.tied_rank = rank;
}

auto& find_stream(ParserState& state, const LinePrefix& prefix) {
  const StreamOrder::View key{prefix.task.value_or(-1), prefix.local.value_or(-1),
                              prefix.task ? std::string_view() : prefix.host, prefix.worker};
  if (const auto known = state.streams.find(key); known != state.streams.end()) return *known;
  if (state.streams.size() >= kMaxStreams) {
    ++state.input.over_limit_lines;
    return *state.streams.try_emplace({}).first;
  }
  return *state.streams
              .emplace(
                  StreamKey{key.task, key.local, std::string(key.host), std::string(key.worker)},
                  ProcessOutput{.label = label_of(prefix)})
              .first;
}

}  // namespace

[[gnu::noinline]] ProcessOutput& look_up_stream(ParserState& state, const LinePrefix& prefix) {
  auto& found = find_stream(state, prefix);
  return state.streams_found.keep(stream_number(prefix), found, state.streams.size())->second;
}

void find_worker(ParserState& state, ProcessOutput& stream, const LinePrefix& prefix,
                 Worker& worker) {
  if (prefix.task && (prefix.local || prefix.own_rank.value_or(*prefix.task) != *prefix.task)) {
    state.tasks_are_nodes = true;
  }
  // Only a stream that is one process takes a rank from a line of it. In a shared console, one
  // rank's traceback says nothing about the lines around it.
  if (prefix.own_rank && (prefix.local || !prefix.worker.empty())) tie(stream, *prefix.own_rank);

  worker.rank = prefix.own_rank;
  worker.rank_is_presumed = false;
  worker.world = prefix.world ? prefix.world : stream.world;
  worker.label = stream.label;
  worker.host = prefix.own_host;
  worker.local_or_global.reset();
  if (prefix.local_may_be_global) worker.local_or_global = prefix.local;
  if (worker.host.empty()) worker.host = prefix.host;
  if (worker.host.empty() && !stream.mixed) worker.host = stream.host;
  if (!worker.rank && !stream.mixed) worker.rank = stream.tied_rank;
  if (!worker.rank && prefix.task && !state.tasks_are_nodes) {
    worker.rank = prefix.task;
    worker.rank_is_presumed = true;
  }
}

void learn_identity(ParserState& state, ProcessOutput& stream, const MessageRule& rule,
                    const Match& match, const LinePrefix& prefix) {
  if (rule.kind == EventKind::kNode) {
    state.tasks_are_nodes = state.tasks_are_nodes || prefix.task;
    return;
  }
  LinePrefix named;
  const auto rank = named.rank_from(counter_of(match[Group::kRank]));
  const auto world = named.rank_from(counter_of(match[Group::kWorld]));
  const auto describe = [&](ProcessOutput& target) {
    if (rank) tie(target, *rank);
    if (world) target.world = world;
    if (!match[Group::kHost].empty()) target.host = match[Group::kHost];
  };
  if (match[Group::kWorker].empty()) {
    if (rank && prefix.task && rank != prefix.task) state.tasks_are_nodes = true;
    describe(stream);
    return;
  }
  // The line is about another process, whose prefix leaves out the host when it is the local one.
  named.worker = match[Group::kWorker];
  describe(stream_of(state, named));
  named.host = match[Group::kHost];
  describe(stream_of(state, named));
}

}  // namespace nanwatch
