#include "decode/text/text_decoder.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "decode/text/fallback/unread_lines.h"
#include "decode/text/log_parser.h"
#include "decode/text/numbers.h"
#include "util/parallel.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr std::size_t kMaxCaptureInSummary = 400;
constexpr std::size_t kBytesWorthSharing = std::size_t{1} << 20;

// Source code is left out because it quotes the very messages that parsers look for.
const std::set<std::string_view> kNeverText = {
    "arrow", "bin",   "c",           "cc",     "cfg",        "ckpt",      "conf",   "cpp",
    "css",   "csv",   "cu",          "db",     "db-journal", "db-shm",    "db-wal", "distcp",
    "flac",  "gif",   "h",           "h5",     "hdf",        "html",      "index",  "ini",
    "ipynb", "jpeg",  "jpg",         "js",     "json",       "lca",       "lock",   "md",
    "meta",  "model", "mp3",         "mp4",    "npy",        "npz",       "onnx",   "parquet",
    "patch", "pb",    "pbtxt",       "pdf",    "pkl",        "png",       "pt",     "pth",
    "py",    "pyc",   "safetensors", "sbatch", "sh",         "slurm",     "so",     "sqlite",
    "state", "svg",   "tar",         "tgz",    "tmp",        "tmp_write", "toml",   "tsv",
    "wandb", "wav",   "yaml",        "yml",    "zip",        "config"};

bool could_be_text_log(std::string_view name) {
  if (name.starts_with("events.out.tfevents.") || name.starts_with("git-info_")) return false;
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return true;
  const std::string_view extension = name.substr(dot + 1);
  return !kNeverText.contains(extension) && !extension.starts_with("data-");
}

// NULs do not count: a log truncated under its writer starts with a run of them.
bool is_text(std::string_view /*name*/, std::string_view start) {
  start = start.substr(0, 1024);
  const auto controls = std::ranges::count_if(start, [](unsigned char byte) {
    return byte != 0 && byte < ' ' && byte != '\x1b' && (byte < '\a' || byte > '\r');
  });
  return controls < 4 || controls * 32 <= std::ssize(start);
}

// The rule's summary, with its captures put in.
std::string summary_of(const Message& message) {
  std::string summary = message.rule->summary;
  for (std::size_t open = summary.find('{'); open != summary.npos; open = summary.find('{', open)) {
    const std::size_t length = summary.find('}', open) - open;
    const auto group = enum_named<Group>(std::string_view(summary).substr(open + 1, length - 1));
    if (!group) {
      ++open;
      continue;
    }
    const std::string value = shortened((*message.match)[*group], kMaxCaptureInSummary);
    summary.replace(open, length + 1, value);
    open += value.size();
  }
  return summary;
}

// "1, 5"
std::vector<Rank> ranks_in(std::string_view list) {
  constexpr std::size_t kMostRanks = 1024;
  std::vector<Rank> ranks;
  for (const auto item : std::views::split(list, ',')) {
    const auto rank = counter_of(trimmed({item.begin(), item.end()}));
    if (rank && *rank <= kMaxRank && ranks.size() < kMostRanks)
      ranks.push_back(static_cast<Rank>(*rank));
  }
  return ranks;
}

// A count of -1 means that there has been none.
std::optional<CollectiveCount> collectives_in(const Match& match) {
  if (match[Group::kEnqueued].empty()) return std::nullopt;
  return CollectiveCount{shortened(match[Group::kGroup], kMaxCaptureInSummary),
                         counter_of(match[Group::kEnqueued]).value_or(-1),
                         counter_of(match[Group::kCompleted]).value_or(-1)};
}

Event event_of(const MessageRule& rule) {
  Event event;
  event.kind = rule.kind;
  event.name = rule.kind == EventKind::kStart ? rule.start_name : rule.name;
  event.traits = rule.traits;
  return event;
}

// Whether its events differ only in who wrote them, when and where.
bool is_bare(const MessageRule& rule) {
  using enum Group;
  constexpr std::array kDetails = {kRank,   kHost,  kTensor,    kPath,    kDirectory,
                                   kMetric, kValue, kLossScale, kInterval};
  return rule.summary.empty() && !rule.failure.sign &&
         std::ranges::none_of(kDetails, [&](Group group) { return rule.pattern.has(group); });
}

class MessagesAsEvents final : public LineSink {
 public:
  explicit MessagesAsEvents(RecordSink& sink) : sink_(sink) {}

  void on_record(const Record& record) override { sink_.on_record(record); }

  void on_message(const Message& message) override {
    const MessageRule& rule = *message.rule;
    if (&rule != bare_rule_ && !is_bare(rule)) return with_details(message);
    if (std::exchange(bare_rule_, &rule) != &rule) bare_ = event_of(rule);
    static_cast<Entry&>(bare_) = message;
    sink_.on_event(bare_);
  }

 private:
  void with_details(const Message& message) {
    const MessageRule& rule = *message.rule;
    const Match& match = *message.match;
    const std::string summary = summary_of(message);
    Event event = event_of(rule);
    static_cast<Entry&>(event) = message;
    event.summary = summary;
    if (const auto rank = counter_of(match[Group::kRank]); rank && *rank <= kMaxRank) {
      event.named_rank = static_cast<Rank>(*rank);
    }
    event.named_host = match[Group::kHost];
    event.tensor = match[Group::kTensor];
    event.path = match[Group::kPath];
    event.directory = match[Group::kDirectory];
    event.metric = match[Group::kMetric];
    event.value = value_of(match[Group::kValue]);
    event.loss_scale = value_of(match[Group::kLossScale]);
    event.log_interval = counter_of(match[Group::kInterval]);
    std::vector<Rank> ranks;
    if (rule.failure.sign) {
      event.sign = &*rule.failure.sign;
      event.traits.raised = message.raised;
      event.traits.detail = message.chained;
      event.named_rank = message.named.rank;
      event.named_local_rank = message.named.local;
      event.named_host = message.named.host;
      event.named_ranks = ranks = ranks_in(match[Group::kRanks]);
      event.traceback = message.traceback;
      event.collectives = collectives_in(match);
    }
    sink_.on_event(event);
  }

  RecordSink& sink_;
  // The last bare event, which is used again: a bar gives millions.
  const MessageRule* bare_rule_ = nullptr;
  Event bare_;
};

// A run can have many thousands of logs and few threads, so its logs take turns with the caches.
class CachePool {
 public:
  CachePool(const Catalog& catalog, LayoutTable& layouts) : catalog_(catalog), layouts_(layouts) {}

  [[nodiscard]] std::unique_ptr<ParserCaches> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return std::make_unique<ParserCaches>(catalog_, layouts_);
    auto caches = std::move(idle_.back());
    idle_.pop_back();
    return caches;
  }

  void give_back(std::unique_ptr<ParserCaches> caches) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(caches));
  }

 private:
  const Catalog& catalog_;
  LayoutTable& layouts_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<ParserCaches>> idle_;
};

class TextDecoder final : public Decoder {
 public:
  TextDecoder(std::shared_ptr<CachePool> pool, LinePrefix file, ParserState state)
      : pool_(std::move(pool)), file_(std::move(file)), state_(std::move(state)) {}

  void feed(std::string_view bytes, RecordSink& sink) override {
    parse(sink, [&](LogParser& parser) {
      parser.feed(bytes, {.helpers = bytes.size() >= kBytesWorthSharing ? spare_threads() : 0});
    });
  }
  void settle(RecordSink& sink) override { parse(sink, &LogParser::settle); }
  void finish(RecordSink& sink) override { parse(sink, &LogParser::finish); }

  [[nodiscard]] DecodeReport report() const override {
    return {.input = state_.input,
            .lines_ended = state_.lines.newlines,
            .in_line = state_.lines.after_return || !state_.lines.partial.empty(),
            .holding = is_holding(state_),
            .tasks_are_nodes = state_.tasks_are_nodes,
            .unread_line = state_.example.line,
            .unread_text = state_.example.text,
            .unread_records = unread_records(state_)};
  }

  [[nodiscard]] saved::Any save() const override { return saved::Any::of(state_); }

 private:
  void parse(RecordSink& sink, const std::function<void(LogParser&)>& step) {
    auto caches = pool_->take();
    MessagesAsEvents events(sink);
    LogParser parser(*caches, file_, state_, events);
    step(parser);
    pool_->give_back(std::move(caches));
  }

  std::shared_ptr<CachePool> pool_;
  LinePrefix file_;
  ParserState state_;
};

}  // namespace

DecoderKind text_decoder(const Catalog& catalog) {
  DecoderKind kind{
      .name = std::string(kTextDecoder), .looks_for = could_be_text_log, .accepts = is_text};
  for (const Format& format : catalog.formats()) kind.sources.push_back(&format);
  kind.for_run = [&catalog](LayoutTable& layouts) -> DecoderKind::Open {
    return [&catalog, pool = std::make_shared<CachePool>(catalog, layouts)](const std::string& path,
                                                                            saved::Any state) {
      return std::make_unique<TextDecoder>(pool, LinePrefix::of_file(catalog, path),
                                           std::move(state.as<ParserState>()));
    };
  };
  return kind;
}

}  // namespace nanwatch
