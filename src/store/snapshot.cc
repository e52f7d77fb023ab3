#include <nlohmann/json.hpp>
#include <tuple>

#include "store/log_state.h"
#include "util/json.h"

namespace nanwatch {
namespace {

constexpr int kSnapshotVersion = 1;

// The saved fields of each struct, in their saved order. Only ever append to a list.
auto fields(Position& x) { return std::tie(x.epoch, x.step); }
auto fields(SegmentId& x) { return std::tie(x.log, x.index); }
auto fields(InputCounts& x) {
  return std::tie(x.bytes, x.lines, x.unrecognised_lines, x.cut_lines, x.over_limit_lines,
                  x.nul_bytes);
}
auto fields(Cursor& x) {
  return std::tie(x.path, x.inode, x.offset, x.tail_length, x.tail_hash, x.compressed, x.decoded);
}
auto fields(LineSplitter& x) {
  return std::tie(x.partial, x.newlines, x.after_return, x.over_limit);
}
auto fields(LinePrefix& x) {
  return std::tie(x.task, x.local, x.host, x.worker, x.on_stderr, x.own_rank, x.world, x.own_host,
                  x.time, x.starts_line, x.tears, x.over_limit);
}
auto fields(HeldText& x) { return std::tie(x.text, x.line, x.prefix); }
auto fields(HeldRecord& x) {
  return std::tie(x.from_head, x.format, x.rule, x.position, x.cut, x.own_length, x.joins);
}
auto fields(ProgressFrame& x) { return std::tie(x.step, x.total); }
auto fields(Stream& x) {
  return std::tie(x.label, x.host, x.tied_rank, x.mixed, x.world, x.torn, x.loose, x.held, x.drawn,
                  x.training_total, x.frame, x.other_frame, x.awaited, x.epoch, x.epoch_format);
}
auto fields(StreamKey& x) { return std::tie(x.task, x.local, x.host, x.worker); }
auto fields(ParserState& x) {
  return std::tie(x.lines, x.input, x.records_by_format, x.streams, x.torn_texts, x.redrawn_line,
                  x.torn_last, x.tasks_are_nodes, x.yearless_time, x.example);
}
auto fields(Mark& x) { return std::tie(x.line, x.position, x.time, x.metric, x.value); }
auto fields(Streak& x) { return std::tie(x.records, x.steps); }
auto fields(Stretch& x) {
  return std::tie(x.track, x.first, x.first_sign, x.text, x.values, x.step_from_bar,
                  x.in_running_mean, x.mean_is_finite, x.estimated_step, x.good_before, x.last,
                  x.length, x.streaks, x.fired, x.outlined_before);
}
auto fields(Remark& x) {
  return std::tie(x.mark, x.after, x.good_records, x.text, x.summary, x.tensor, x.path,
                  x.named_rank, x.named_host);
}
auto fields(Note& x) {
  return std::tie(x.name, x.format, x.kind, x.tentative, x.follows, x.count, x.first, x.latest);
}
auto fields(Pace& x) {
  return std::tie(x.last_progress, x.last_fresh, x.usual_gap_ms, x.longest_gap_ms, x.busy);
}
auto fields(Baseline& x) {
  return std::tie(x.count, x.log_mean, x.typical, x.recent_log, x.log_variance);
}
auto fields(Footprint::Stride& x) { return std::tie(x.first, x.step, x.count); }
auto fields(Footprint& x) {
  return std::tie(x.count, x.first_hash, x.last_hash, x.running_hash, x.milestones, x.strides);
}
auto fields(Outline& x) { return std::tie(x.spans, x.span_length, x.in_last_span); }
auto fields(SaveLine& x) { return std::tie(x.path, x.named, x.after, x.before, x.line, x.time); }
auto fields(Segment& x) {
  return std::tie(x.format, x.rank, x.rank_is_presumed, x.label, x.host, x.world, x.launched,
                  x.start_lines, x.shared, x.generation, x.first_line, x.closed_at_line,
                  x.first_time, x.records, x.good_records, x.nonfinite_records, x.rows, x.footprint,
                  x.first, x.last, x.last_good, x.loss, x.learning_rate, x.grad_norm, x.loss_scale,
                  x.decaying_mean, x.first_loss, x.lowest_loss, x.highest_loss, x.losses,
                  x.grad_norms, x.outline, x.skip_messages, x.warning_streaks, x.stretches, x.notes,
                  x.saves, x.log_interval, x.working_directory, x.checkpoint_folder, x.pace);
}
auto fields(Lane& x) { return std::tie(x.rank, x.label, x.format); }
auto fields(LogSummary& x) {
  return std::tie(x.segments, x.lanes, x.follows_truncation, x.generation, x.latest_format,
                  x.latest, x.over_limit);
}
auto fields(LogState& x) {
  return std::tie(x.number, x.closed, x.rewritten, x.cursor, x.parser, x.summary);
}
auto fields(Incident& x) {
  return std::tie(x.id, x.kind, x.state, x.rule, x.severity, x.summary, x.alerts, x.opened,
                  x.closed, x.anchor);
}
auto fields(IncidentLog& x) { return std::tie(x.incidents, x.total); }

template <typename T>
concept Struct = requires(T& x) { fields(x); };
template <typename T>
concept Optional = requires(T& x) { x.has_value(); };
template <typename T>
concept Time = requires(T& x) { x.time_since_epoch(); };
template <typename T>
concept Map = requires { typename T::mapped_type; };
template <typename T>
concept List = std::ranges::range<T> && !std::same_as<T, std::string>;

template <typename T>
Json to_tree(const T& value) {
  if constexpr (std::same_as<T, HeldText>) {
    if (value.line == 0) return nullptr;  // Most are, and there are three for each rank.
  }
  if constexpr (Struct<T>) {
    Json::array_t array;
    // The lists serve both directions; nothing is written here.
    std::apply(
        [&](const auto&... field) {
          array.reserve(sizeof...(field));
          (array.push_back(to_tree(field)), ...);
        },
        fields(const_cast<T&>(value)));
    return array;
  } else if constexpr (Optional<T>) {
    return value ? to_tree(*value) : Json();
  } else if constexpr (Time<T>) {
    return value.time_since_epoch().count();
  } else if constexpr (List<T>) {
    Json::array_t array;
    for (const auto& item : value) {
      if constexpr (Map<T>) {
        array.push_back(to_tree(item.first));
        array.push_back(to_tree(item.second));
      } else {
        array.push_back(to_tree(item));
      }
    }
    return array;
  } else {
    return value;
  }
}

template <typename T>
void from_tree(const Json& tree, T& value) {
  if (tree.is_null()) return;
  if constexpr (Struct<T>) {
    std::size_t index = 0;
    const auto read = [&](auto& field) {
      if (index < tree.size()) from_tree(tree[index++], field);
    };
    std::apply([&](auto&... field) { (read(field), ...); }, fields(value));
  } else if constexpr (Optional<T>) {
    from_tree(tree, value.emplace(typename T::value_type{}));
  } else if constexpr (Time<T>) {
    value = T(Duration(tree.get<std::int64_t>()));
  } else if constexpr (Map<T>) {
    for (std::size_t index = 0; index + 1 < tree.size(); index += 2) {
      typename T::key_type key;
      from_tree(tree[index], key);
      from_tree(tree[index + 1], value[key]);
    }
  } else if constexpr (List<T>) {
    for (std::size_t index = 0; index < tree.size(); ++index) {
      typename T::value_type item{};
      from_tree(tree[index], item);
      if constexpr (requires { value.insert(value.end(), item); }) {
        value.insert(value.end(), std::move(item));
      } else {
        value.at(index) = std::move(item);
      }
    }
  } else {
    tree.get_to(value);
  }
}

template <typename T, typename Parse>
T decode(Parse parse) {
  T value;
  try {
    const Json tree = parse();
    if (tree.at(0) != kSnapshotVersion) throw Error("its saved state is from a newer nanwatch");
    from_tree(tree.at(1), value);
  } catch (const std::logic_error& problem) {
    throw Error("its saved state is damaged: {}", problem.what());
  } catch (const Json::exception& problem) {
    throw Error("its saved state is damaged: {}", problem.what());
  }
  return value;
}

template <typename T>
Json versioned(const T& value) {
  Json tree = Json::array({kSnapshotVersion});
  tree.push_back(to_tree(value));
  return tree;
}

}  // namespace

std::string encode_snapshot(const LogState& state) {
  std::string bytes;
  Json::to_cbor(versioned(state), bytes);
  return bytes;
}

LogState decode_snapshot(std::string_view bytes) {
  auto state = decode<LogState>([&] { return Json::from_cbor(bytes); });
  const bool sound = state.cursor.tail_length <= state.cursor.offset &&
                     state.cursor.tail_length <= 4096 &&
                     std::ranges::all_of(state.summary.lanes, [&](const auto& lane) {
                       return lane.second < state.summary.segments.size();
                     });
  if (!sound) throw Error("its saved state is damaged");
  return state;
}

std::string encode_incidents(const IncidentLog& incidents) {
  return json_text(versioned(incidents));
}

IncidentLog decode_incidents(std::string_view text) {
  return decode<IncidentLog>([&] { return Json::parse(text); });
}

}  // namespace nanwatch
