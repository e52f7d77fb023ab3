#include "decode/text/log_parser.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "decode/text/shortcuts/match_memo.h"
#include "decode/text/streams.h"
#include "util/json.h"
#include "util/text.h"

namespace nanwatch {
namespace {

constexpr int kMostNesting = 4;
constexpr std::size_t kMaxLooseBytes = 2048;

// A progress frame starts with a carriage return and has no ending until the next one is drawn.
bool holds_whole_frame(const LineSplitter& lines) {
  std::string buffer;
  return lines.after_return && trimmed(without_escapes(lines.partial, buffer)).ends_with(']');
}

HeldText& torn_of(ParserState& state, const LinePrefix& prefix) {
  return stream_of(state, prefix).torn[prefix.on_stderr ? 1 : 0];
}

bool is_torn(ParserState& state, const LinePrefix& prefix) {
  return state.torn_texts > 0 && !torn_of(state, prefix).text.empty();
}

}  // namespace

LogParser::LogParser(ParserCaches& caches, const LinePrefix& file, ParserState& state,
                     LineSink& sink)
    : caches_(caches),
      file_(file),
      state_(state),
      failures_(caches.catalog, state.failure, sink),
      assembler_(caches.catalog, caches.reader, state, failures_),
      blocks_(caches.catalog, caches.reader, state, assembler_),
      fallback_(caches.catalog, caches.reader, state, assembler_, blocks_) {}

void LogParser::feed(std::string_view bytes, ReadAhead::Sharing sharing) {
  state_.input.bytes += std::ssize(bytes);
  if (sharing.helpers > 0 && !caches_.line_starts.empty())
    ahead_.emplace(bytes, file_, caches_.line_starts, caches_.reader, sharing);
  state_.lines.feed(bytes, state_.input, [this](const Line& line) { take_line(line); });
  ahead_.reset();
}

void LogParser::settle() {
  if (holds_whole_frame(state_.lines)) {
    // The frame stays in the splitter, since more may be glued to it. Reading one twice is
    // harmless, but reading a record of another kind twice is not.
    std::string buffer;
    const std::string_view text = without_escapes(state_.lines.partial, buffer);
    const auto hits = caches_.search.find(text, assembler_.usual_format(), true);
    const bool only_frames = !hits.empty() && std::ranges::all_of(hits, [](const auto& hit) {
      return hit.entry->record != nullptr ? hit.entry->record->redrawn
                                          : hit.entry->message != nullptr &&
                                                hit.entry->message->kind == EventKind::kProgress;
    });
    if (only_frames) take_line({.text = text, .number = state_.lines.newlines + 1});
  }
  release_all();
}

void LogParser::finish() {
  state_.lines.finish(state_.input, [this](const Line& line) { take_line(line); });
  release_all();
  for (auto& [key, stream] : state_.streams) blocks_.close(stream);
}

void LogParser::release_all() {
  line_.whole = true;
  for (auto& [key, stream] : state_.streams) {
    for (HeldText& torn : stream.torn) release_torn(torn, 0);
  }
  for (auto& [key, stream] : state_.streams) {
    blocks_.flush(stream);
    assembler_.release(stream);
  }
}

void LogParser::take_line(const Line& line) {
  line_ = line;
  if (state_.torn_last || torn_before_) {
    torn_before_ = std::exchange(state_.torn_last, std::nullopt);
  }
  const bool redrawn = state_.redrawn_line.line == line.number;
  if (!redrawn && take_read_ahead(line)) return;
  thread_local std::int64_t lines_taken = 0;  // Of any run, since the memo is the thread's.
  const MatchMemo memo(++lines_taken > caches_.lines_before_memo ? line.text : std::string_view());
  if (!redrawn) return take(line.text, file_, 0);
  take(line.text, LinePrefix(state_.redrawn_line.prefix.or_default()), 0);
}

bool LogParser::take_read_ahead(const Line& line) {
  FamiliarLine* read = ahead_ && state_.torn_texts == 0 ? ahead_->find(line.text) : nullptr;
  return read != nullptr && read->entry->format == assembler_.usual_format() && line.whole &&
         take_alone({*read->entry, read->prefix, line.number, read->from_head}, read->result);
}

void LogParser::take(std::string_view text, const LinePrefix& prefix, int depth) {
  if (take_as_before(text, prefix)) return;
  std::optional<LinePrefix> before_tag;
  while (!text.empty()) {
    const LinePrefix& outer = before_tag ? *before_tag : prefix;
    PrefixedLine peeled(text, outer);
    if (peel(peeled, depth, true)) return;
    if (!guessed_right(peeled, text)) {
      peeled = PrefixedLine(text, outer);
      if (peel(peeled, depth, false)) return;
    }
    text = take_peeled(peeled, depth);
    if (peeled.tag) before_tag = std::move(peeled.tag->before);
  }
}

// The prefixes are guessed to be those of the last training line. A familiar record after them
// proves the guess right; on any other line it has to be checked.
bool LogParser::peel(PrefixedLine& peeled, int depth, bool guessing) {
  auto& [text, prefix, tag, chain, guessed_at] = peeled;
  const std::string_view line = text;
  Match match;
  for (std::size_t layer = 0; layer < ParserCaches::kMostPrefixes; ++layer) {
    const std::string_view bare = without_indent(text);
    const PrefixRule* rule = guessing ? caches_.chain[layer] : nullptr;
    if (guessing && rule == nullptr && caches_.entry != nullptr &&
        !(tag && is_torn(state_, tag->after)) &&
        caches_.entry->record->pattern.match_at(bare, 0, match) &&
        take_familiar(*caches_.entry, match, bare, prefix)) {
      caches_.line_starts.offer(line, chain, *caches_.entry);
      return true;
    }
    if (rule == nullptr || (tag && tag->rule == rule) || !caches_.peeler.fits(*rule, bare, match)) {
      rule = caches_.peeler.peel(bare, match);
    } else if (!rule->own) {
      guessed_at[layer] = bare.size();
    }
    if (rule == nullptr || (tag && tag->rule == rule && (rule->splits || rule->tears))) break;
    chain[layer] = rule;
    text = bare.substr(match.end);
    const bool is_tag = !tag && (rule->splits || rule->tears) && depth < kMostNesting;
    if (is_tag) tag.emplace(rule, prefix, LinePrefix{}, text);
    prefix.take(*rule, match);
    if (is_tag) tag->after = prefix;
    if (line_.returns && !rule->own) state_.redrawn_line = {"", line_.number, prefix};
    if ((rule->pattern.has(Group::kJson) || rule->pattern.has(Group::kPartial)) && depth == 0) {
      unwrap(match, text, prefix, depth + 1);
      return true;
    }
  }
  return false;
}

bool LogParser::guessed_right(const PrefixedLine& peeled, std::string_view line) {
  for (std::size_t layer = 0; peeled.chain[layer] != nullptr; ++layer) {
    const std::string_view text = line.substr(line.size() - peeled.guessed_at[layer]);
    if (!text.empty() && !caches_.peeler.prefers(*peeled.chain[layer], text)) return false;
  }
  return true;
}

std::string_view LogParser::take_peeled(const PrefixedLine& peeled, int depth) {
  const auto& [text, prefix, tag, chain, guessed_at] = peeled;
  if (tag && tag->rule->splits) {
    const std::size_t end = tag->text.size() - text.size() + find_prefix(*tag->rule, text);
    if (end < tag->text.size() || !torn_of(state_, tag->after).text.empty()) {
      return take_tagged(*tag, end, prefix, depth + 1);
    }
  }
  const std::string_view bare = without_indent(text);
  failures_.begin_line(bare, prefix);
  const bool found = search(bare, prefix, chain);
  const bool is_error = take_unclaimed_error(bare, prefix);
  failures_.end_line();
  if (found || is_error) {
    recognised_ = true;
  } else if (!rejoining_ && !take_remainder(text, prefix, depth) && !bare.empty()) {
    const auto outcome = fallback_.take(bare, prefix, line_);
    if (outcome == FallbackReader::Outcome::kUnread) assembler_.pass_over(line_.number, bare);
    if (outcome != FallbackReader::Outcome::kRead && tag && tag->rule->tears &&
        tag->text.size() <= kMaxLooseBytes) {
      stream_of(state_, tag->after).loose = {std::string(tag->text), line_.number, tag->after};
    } else if (outcome != FallbackReader::Outcome::kRead && !tag && prefix.tears &&
               !line_.returns && text.size() <= kMaxLooseBytes) {
      // The last frame of a bar, which has the tag of its line's first.
      stream_of(state_, prefix).loose = {std::string(text), line_.number, prefix};
    }
  }
  if (tag && tag->rule->tears && tag->rule->splits) state_.torn_last = tag->after;
  return {};
}

bool LogParser::take_as_before(std::string_view text, const LinePrefix& outer) {
  const LineStart* start = line_.returns ? nullptr : caches_.line_starts.recall(text);
  if (start == nullptr) return false;
  LinePrefix prefix = outer;
  for (const auto& [rule, match] : start->prefixes) {
    prefix.take(*rule, match);
    if (rule->splits && is_torn(state_, prefix)) return false;
  }
  return take_familiar(*start->entry, start->head, text.substr(start->head_at), prefix);
}

bool LogParser::take_familiar(const Catalog::Entry& entry, const Match& head, std::string_view text,
                              const LinePrefix& prefix) {
  if (entry.format != assembler_.usual_format() || !line_.whole) return false;
  RecordReader::Result result;
  return caches_.reader.read_familiar(entry, head, text.substr(head.end), result) &&
         take_alone({entry, prefix, line_.number, text}, result);
}

// For a record that fills its line, unless that has to be joined to another.
bool LogParser::take_alone(const RecordAssembler::Found& found, RecordReader::Result& result) {
  if (result.record.cut || result.holds_tag || state_.open_blocks > 0 ||
      is_torn(state_, found.prefix))
    return false;
  assembler_.add_record(found, result, RecordAssembler::Beside::kNothing);
  recognised_ = true;
  return true;
}

// The launcher tags each chunk that it reads, so a tag in mid-line means that the text before it
// has no newline yet, and goes on after that rank's next tag.
std::string_view LogParser::take_tagged(const LauncherTag& tag, std::size_t end,
                                        const LinePrefix& inner, int depth) {
  HeldText& torn = torn_of(state_, tag.after);
  if (inner.starts_line || torn.text.size() + end > kMaxLineBytes) release_torn(torn, depth);
  hold(torn, tag.text.substr(0, end), tag.after);
  if (end == tag.text.size()) release_torn(torn, depth);
  return tag.text.substr(end);
}

// A container runtime wraps each line, or part of a long one, in a record of its own.
void LogParser::unwrap(const Match& match, std::string_view rest, const LinePrefix& prefix,
                       int depth) {
  bool partial = !match[Group::kPartial].empty() && !line_.returns;
  std::string decoded;
  if (match.pattern->has(Group::kJson)) {
    decoded = json_unquote(match[Group::kJson]).value_or("");
    partial = !decoded.ends_with('\n');
    rest = std::string_view(decoded).substr(0, decoded.size() - (partial ? 0 : 1));
  }
  HeldText& torn = torn_of(state_, prefix);
  if (torn.text.size() + rest.size() > kMaxLineBytes) release_torn(torn, depth);
  hold(torn, rest, prefix);
  if (!partial) release_torn(torn, depth);
}

void LogParser::hold(HeldText& held, std::string_view text, const LinePrefix& prefix) {
  if (text.empty()) return;
  if (held.text.empty()) {
    held = {"", line_.number, prefix};
    ++state_.torn_texts;
  }
  held.text += text;
}

void LogParser::release_torn(HeldText& torn, int depth) {
  if (torn.text.empty()) return;
  --state_.torn_texts;
  const HeldText held = std::exchange(torn, {});
  const std::int64_t line = std::exchange(line_.number, held.line);
  std::string buffer;
  for (const auto frame : std::views::split(without_escapes(held.text, buffer), '\r')) {
    take({frame.begin(), frame.end()}, held.prefix.or_default(), std::max(depth, 1));
  }
  line_.number = line;
}

bool LogParser::search(std::string_view text, LinePrefix prefix, const ParserCaches::Chain& chain) {
  bool recognised = false;
  auto beside = RecordAssembler::Beside::kNothing;
  const auto hits =
      caches_.search.find(text, assembler_.usual_format(), assembler_.format_is_settled());
  for (const LineSearch::Hit& hit : hits) {
    const Catalog::Entry& entry = *hit.entry;
    const std::string_view own = text.substr(hit.match.begin, hit.until - hit.match.begin);
    RecordReader::Result result;
    if (entry.prefix != nullptr) {
      prefix.take(*entry.prefix, hit.match);
      continue;
    }
    if (entry.message != nullptr && !failures_.is_raised(*entry.message) &&
        caches_.catalog.only_quotes(*entry.message, text, hit.match))
      continue;
    if (entry.message == nullptr || entry.message->kind != EventKind::kRoutine)
      blocks_.close(stream_of(state_, prefix));
    if (entry.message != nullptr) {
      // What precedes a lone message is part of it, such as the name of an exception.
      const std::string_view shown = hits.size() == 1 ? text : own;
      recognised =
          assembler_.add_message({entry, prefix, line_.number, shown}, hit.match) || recognised;
      if (entry.message->kind == EventKind::kProgress)
        beside = RecordAssembler::Beside::kProgressFrame;
    } else if (entry.record->block) {
      blocks_.open({entry, prefix, line_.number, own});
      recognised = true;
    } else if (caches_.reader.read(entry, hit.match, own.substr(hit.match.end - hit.match.begin),
                                   result)) {
      result.record.may_be_cut = !line_.whole && hit.until == text.size();
      assembler_.add_record({entry, prefix, line_.number, own}, result, beside);
      recognised = true;
      if (entry.record->kind == RecordKind::kTrain) {
        caches_.chain = chain;
        caches_.entry = &entry;
      }
    }
  }
  // A bar has no newline, so anything can land behind one.
  if (recognised && hits.back().entry->message != nullptr &&
      hits.back().entry->message->kind == EventKind::kProgress &&
      mentions_loss(text.substr(hits.back().match.end))) {
    fallback_.take(without_indent(text.substr(hits.back().match.end)), prefix, line_);
  }
  return recognised;
}

bool LogParser::take_unclaimed_error(std::string_view text, const LinePrefix& prefix) {
  Match match;
  const Catalog::Entry* entry = failures_.unclaimed_error(match);
  return entry != nullptr && assembler_.add_message({*entry, prefix, line_.number, text}, match);
}

// `text` means nothing alone, but may be the rest of the line before it.
bool LogParser::take_remainder(std::string_view text, const LinePrefix& prefix, int depth) {
  if (prefix.starts_line) return false;
  const bool untagged = !prefix.task && torn_before_;
  ProcessOutput& stream = stream_of(state_, untagged ? *torn_before_ : prefix);
  if (assembler_.continue_record(stream, text, prefix)) return true;
  if (stream.loose.text.empty()) return false;
  const HeldText loose = std::exchange(stream.loose, {});
  const std::int64_t line = std::exchange(line_.number, loose.line);
  rejoining_ = true;
  recognised_ = false;
  take(loose.text + std::string(text), loose.prefix.or_default(), std::max(depth, kMostNesting));
  rejoining_ = false;
  line_.number = line;
  if (recognised_) --state_.input.unrecognised_lines;
  return recognised_;
}

bool is_holding(const ParserState& state) {
  const auto holds = [](const ProcessOutput& stream) {
    return stream.held || (stream.block && stream.block->pending);
  };
  if (!state.holds_no_record)
    state.holds_no_record = std::ranges::none_of(state.streams | std::views::values, holds);
  return !state.holds_no_record || state.torn_texts > 0 || holds_whole_frame(state.lines);
}

}  // namespace nanwatch
