#include "decode/text/streams.h"

#include <fmt/ranges.h>

#include "decode/text/numbers.h"

namespace nanwatch {
namespace {

std::string label_of(const Origin& origin) {
  std::vector<std::string> parts;
  if (origin.task) {
    parts.push_back(fmt::format("node {}", *origin.task));
  } else if (!origin.host.empty()) {
    parts.push_back(origin.host);
  }
  if (!origin.worker.empty()) parts.push_back(origin.worker);
  if (origin.local) parts.push_back(fmt::format("local rank {}", *origin.local));
  return fmt::format("{}", fmt::join(parts, ", "));
}

void tie(Stream& stream, Rank rank) {
  stream.mixed = stream.mixed || stream.tied_rank.value_or(rank) != rank;
  stream.tied_rank = rank;
}

}  // namespace

Stream& stream_of(ParserState& state, const Origin& origin) {
  StreamKey key{origin.task.value_or(-1), origin.local.value_or(-1),
                origin.task ? std::string() : origin.host, origin.worker};
  if (const auto known = state.streams.find(key); known != state.streams.end()) {
    return known->second;
  }
  if (state.streams.size() >= kMaxStreams) {
    ++state.intake.over_limit_lines;
    return state.streams[{}];
  }
  Stream& stream = state.streams[std::move(key)];
  stream.label = label_of(origin);
  return stream;
}

Speaker speaker_of(ParserState& state, Stream& stream, const Origin& origin) {
  if (origin.task && (origin.local || origin.own_rank.value_or(*origin.task) != *origin.task)) {
    state.tasks_are_nodes = true;
  }
  // Only a stream that is one process takes a rank from a line of it. In a shared console, one
  // rank's traceback says nothing about the lines around it.
  if (origin.own_rank && (origin.local || !origin.worker.empty())) tie(stream, *origin.own_rank);

  Speaker speaker{.rank = origin.own_rank,
                  .world = origin.world ? origin.world : stream.world,
                  .label = stream.label,
                  .host = origin.own_host};
  if (speaker.host.empty()) speaker.host = origin.host;
  if (speaker.host.empty() && !stream.mixed) speaker.host = stream.host;
  if (!speaker.rank && !stream.mixed) speaker.rank = stream.tied_rank;
  if (!speaker.rank && origin.task && !state.tasks_are_nodes) {
    speaker.rank = origin.task;
    speaker.rank_is_presumed = true;
  }
  return speaker;
}

void learn_identity(ParserState& state, Stream& stream, const MessageRule& rule, const Match& match,
                    const Origin& origin) {
  if (rule.kind == MessageKind::kNode) {
    state.tasks_are_nodes = state.tasks_are_nodes || origin.task;
    return;
  }
  Origin named;
  const auto rank = named.rank_from(counter_of(match[Group::kRank]));
  const auto world = named.rank_from(counter_of(match[Group::kWorld]));
  const auto describe = [&](Stream& target) {
    if (rank) tie(target, *rank);
    if (world) target.world = world;
    if (!match[Group::kHost].empty()) target.host = match[Group::kHost];
  };
  if (match[Group::kWorker].empty()) {
    if (rank && origin.task && rank != origin.task) state.tasks_are_nodes = true;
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
