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
  const auto* first = sharing.helpers > 0 ? std::ranges::find_if(bytes, is_line_end) : bytes.end();
  if (first == bytes.end()) return feed_alone(bytes);
  const auto* rest = std::find_if(bytes.rbegin(), bytes.rend(), is_line_end).base();
  feed_alone({bytes.begin(), first + 1});
  usual_ahead_ = assembler_.usual_format();
  caches_.ahead.feed({first + 1, rest}, {file_, usual_ahead_}, sharing, state_.lines, state_.input,
                     [this](const Line& line, KnownLine* known) { take_line(line, known); });
  feed_alone({rest, bytes.end()});
}

void LogParser::feed_alone(std::string_view bytes) {
  state_.lines.feed(bytes, state_.input, [this](const Line& line) { take_line(line, nullptr); });
}

void LogParser::settle() {
  if (holds_whole_frame(state_.lines)) {
    // The frame stays in the splitter, since more may be glued to it. Reading one twice is
    // harmless, but reading a record of another kind twice is not.
    std::string buffer;
    const std::string_view text = without_escapes(state_.lines.partial, buffer);
    const auto hits = caches_.search.find(text, {assembler_.usual_format().format, true});
    const bool only_frames = !hits.empty() && std::ranges::all_of(hits, [](const auto& hit) {
      return hit.entry->record != nullptr ? hit.entry->record->redrawn
                                          : hit.entry->message != nullptr &&
                                                hit.entry->message->kind == EventKind::kProgress;
    });
    if (only_frames) take_line({.text = text, .number = state_.lines.newlines + 1}, nullptr);
  }
  release_all();
}

void LogParser::finish() {
  state_.lines.finish(state_.input, [this](const Line& line) { take_line(line, nullptr); });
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

void LogParser::take_line(const Line& line, KnownLine* ahead) {
  line_ = line;
  if (state_.torn_last || torn_before_) {
    torn_before_ = std::exchange(state_.torn_last, std::nullopt);
  }
  thread_local std::int64_t lines_taken = 0;  // Of any run, since the memory is the thread's.
  remembers_lines_ = ++lines_taken > caches_.lines_before_memo;
  const MatchMemo memo(remembers_lines_ ? line.text : std::string_view());
  const bool redrawn = state_.redrawn_line.line == line.number;
  if (redrawn) redrawn_prefix_ = state_.redrawn_line.prefix.or_default();
  const LinePrefix& outer = redrawn ? redrawn_prefix_ : file_;
  const bool holds = ahead != nullptr && assembler_.usual_format() == usual_ahead_ &&
                     !(ahead->has_prefix && (redrawn || state_.torn_texts > 0));
  if (!holds) return take(line.text, outer, 0, caches_.known);
  if (!take_known(*ahead, outer, 0)) take_unknown(line.text, outer, 0);
}

bool LogParser::take_known(KnownLine& known, const LinePrefix& outer, int depth) {
  using enum KnownLine::Kind;
  const PrefixedLine& peeled = known.peeled;
  const LinePrefix& prefix = known.has_prefix ? peeled.prefix : outer;
  const LauncherTag* tag = known.has_prefix && peeled.tag ? &*peeled.tag : nullptr;
  if (known.kind == kUnknown || (line_.returns && known.has_launcher_prefix) ||
      (tag != nullptr && is_torn(state_, tag->after)))
    return false;
  if (known.kind == kRecord) {
    return take_alone({*known.reading.entry, prefix, line_.number, without_indent(peeled.text)},
                      known.reading.result);
  }
  if (known.is_read && !known.shared_hits && tag == nullptr && !torn_before_ &&
      failures_.passes_over(prefix, known.names_error) &&
      fallback_.take_alone(known.reading, without_indent(peeled.text), prefix, line_))
    return true;
  take_searched({peeled.text, prefix, tag, known.hits(), known.names_error, nullptr,
                 known.is_read ? &known.reading : nullptr},
                depth);
  return true;
}

void LogParser::take(std::string_view text, const LinePrefix& prefix, int depth, KnownLine& known) {
  if (text.empty() || depth >= kMostNesting) return take_unknown(text, prefix, depth);
  caches_.known_lines.recall(text,
                             {.outer = prefix,
                              .usual = assembler_.usual_format(),
                              .wants_tag = state_.torn_texts > 0,
                              .only_starts = !remembers_lines_},
                             known);
  if (!take_known(known, prefix, depth)) take_unknown(text, prefix, depth);
}

void LogParser::take_unknown(std::string_view text, const LinePrefix& prefix, int depth) {
  std::optional<LinePrefix> before_tag;
  while (!text.empty()) {
    const LinePrefix& outer = before_tag ? *before_tag : prefix;
    PrefixedLine peeled(text, outer);
    Peeling peeling;
    if (peel(peeled, peeling, depth, true)) return;
    if (!guessed_right(peeling, text)) {
      peeled = PrefixedLine(text, outer);
      peeling = {};
      if (peel(peeled, peeling, depth, false)) return;
    }
    text = take_peeled(peeled, peeling.chain, depth);
    if (peeled.tag) before_tag = std::move(peeled.tag->before);
  }
}

// The prefixes are guessed to be those of the last training line. A familiar record after them
// proves the guess right; on any other line it has to be checked.
bool LogParser::peel(PrefixedLine& peeled, Peeling& peeling, int depth, bool guessing) {
  auto& [text, prefix, tag] = peeled;
  auto& [chain, guessed_at] = peeling;
  const std::string_view line = text;
  Match match;
  for (std::size_t layer = 0; layer < kMostPrefixes; ++layer) {
    const std::string_view bare = without_indent(text);
    const PrefixRule* rule = guessing ? caches_.chain[layer] : nullptr;
    if (guessing && rule == nullptr && caches_.entry != nullptr &&
        !(tag && is_torn(state_, tag->after)) &&
        caches_.entry->record->pattern.match_at(bare, 0, match) &&
        take_familiar(*caches_.entry, match, bare, prefix)) {
      caches_.known_lines.offer_start(line, chain, *caches_.entry);
      return true;
    }
    if (rule == nullptr || (tag && tag->rule == rule) || !caches_.peeler.fits(*rule, bare, match)) {
      rule = caches_.peeler.peel(bare, match);
    } else if (!rule->own) {
      guessed_at[layer] = bare.size();
    }
    if (peeled.ends_before(rule)) break;
    chain[layer] = rule;
    peeled.take(*rule, match, depth < kMostNesting);
    if (line_.returns && !rule->own) state_.redrawn_line = {"", line_.number, prefix};
    if (rule->wraps() && depth == 0) {
      unwrap(match, text, prefix, depth + 1);
      return true;
    }
  }
  return false;
}

bool LogParser::guessed_right(const Peeling& peeling, std::string_view line) {
  for (std::size_t layer = 0; peeling.chain[layer] != nullptr; ++layer) {
    const std::string_view text = line.substr(line.size() - peeling.guessed_at[layer]);
    if (!text.empty() && !caches_.peeler.prefers(*peeling.chain[layer], text)) return false;
  }
  return true;
}

std::string_view LogParser::take_peeled(const PrefixedLine& peeled, const PrefixChain& chain,
                                        int depth) {
  const auto& [text, prefix, tag] = peeled;
  if (tag && tag->rule->splits) {
    const std::size_t end = peeled.next_tag();
    if (end < tag->text.size() || is_torn(state_, tag->after))
      return take_tagged(*tag, end, prefix, depth + 1);
  }
  const std::string_view bare = without_indent(text);
  const auto hits = caches_.search.find(bare, assembler_.usual_format());
  take_searched(
      {text, prefix, tag ? &*tag : nullptr, hits, FailureReader::names_error(bare), &chain}, depth);
  return {};
}

void LogParser::take_searched(const Searched& line, int depth) {
  const std::string_view text = line.text;
  const LinePrefix& prefix = line.prefix;
  const LauncherTag* tag = line.tag;
  const std::string_view bare = without_indent(text);
  failures_.begin_line(bare, prefix, line.names_error);
  const bool found = !line.hits.empty() && take_hits(bare, line);
  const Catalog::Entry* error = failures_.unclaimed_error();
  const bool is_error = error != nullptr && take_error(*error, bare, prefix);
  failures_.end_line();
  if (found || is_error) {
    recognised_ = true;
  } else if (!rejoining_ && !take_remainder(text, prefix, depth) && !bare.empty()) {
    const auto outcome =
        fallback_.take(bare, prefix, line_, line.hits.empty() ? line.reading : nullptr);
    if (outcome == FallbackReader::Outcome::kUnread) assembler_.pass_over(line_.number, bare);
    if (outcome != FallbackReader::Outcome::kRead && tag != nullptr && tag->rule->tears &&
        tag->text.size() <= kMaxLooseBytes) {
      stream_of(state_, tag->after).loose = {std::string(tag->text), line_.number, tag->after};
    } else if (outcome != FallbackReader::Outcome::kRead && tag == nullptr && prefix.tears &&
               !line_.returns && text.size() <= kMaxLooseBytes) {
      // The last frame of a bar, which has the tag of its line's first.
      stream_of(state_, prefix).loose = {std::string(text), line_.number, prefix};
    }
  }
  if (tag != nullptr && tag->rule->tears && tag->rule->splits) state_.torn_last = tag->after;
}

bool LogParser::take_familiar(const Catalog::Entry& entry, const Match& head, std::string_view text,
                              const LinePrefix& prefix) {
  if (entry.format != assembler_.usual_format().format) return false;
  RecordReader::Result result;
  return caches_.reader.read_familiar(entry, head, text.substr(head.end), result) &&
         take_alone({entry, prefix, line_.number, text}, result);
}

// For a record that fills its line, unless that has to be joined to another.
bool LogParser::take_alone(const RecordAssembler::Found& found, RecordReader::Result& result) {
  if (!line_.whole || result.record.cut || result.holds_tag || state_.open_blocks > 0 ||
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
  KnownLine known;
  for (const auto frame : std::views::split(without_escapes(held.text, buffer), '\r')) {
    take({frame.begin(), frame.end()}, held.prefix.or_default(), std::max(depth, 1), known);
  }
  line_.number = line;
}

bool LogParser::take_hits(std::string_view text, const Searched& line) {
  bool recognised = false;
  auto beside = RecordAssembler::Beside::kNothing;
  const LineSearch::Hits& hits = line.hits;
  Boxed<LinePrefix> in_mid_line;
  RecordReading* first_record = line.reading;
  for (LineSearch::Hit hit : hits) {
    hit.match.text = text.data();
    const Catalog::Entry& entry = *hit.entry;
    const std::string_view own = text.substr(hit.match.begin, hit.until - hit.match.begin);
    RecordReading* read = entry.record != nullptr ? std::exchange(first_record, nullptr) : nullptr;
    if (entry.prefix != nullptr) {
      if (!in_mid_line) in_mid_line = line.prefix;
      in_mid_line->take(*entry.prefix, hit.match);
      continue;
    }
    const LinePrefix& prefix = in_mid_line ? *in_mid_line : line.prefix;
    if (entry.message != nullptr && !failures_.is_raised(*entry.message) &&
        caches_.catalog.only_quotes(*entry.message, text, hit.match))
      continue;
    if (entry.message == nullptr || entry.message->kind != EventKind::kRoutine)
      blocks_.close(prefix);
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
    } else if (take_record(hit, {entry, prefix, line_.number, own}, hit.until == text.size(),
                           beside, read)) {
      recognised = true;
      if (entry.record->kind == RecordKind::kTrain && line.chain != nullptr) {
        caches_.chain = *line.chain;
        caches_.entry = &entry;
      }
    }
  }
  // A bar has no newline, so anything can land behind one.
  if (recognised && hits.back().entry->message != nullptr &&
      hits.back().entry->message->kind == EventKind::kProgress &&
      hits.back().match.end < text.size() && mentions_loss(text.substr(hits.back().match.end))) {
    fallback_.take(without_indent(text.substr(hits.back().match.end)),
                   in_mid_line ? *in_mid_line : line.prefix, line_);
  }
  return recognised;
}

bool LogParser::take_record(const LineSearch::Hit& hit, const RecordAssembler::Found& found,
                            bool ends_line, RecordAssembler::Beside beside, RecordReading* read) {
  RecordReader::Result& result = read != nullptr ? read->result : caches_.result;
  if (read == nullptr &&
      !caches_.reader.read(found.entry, hit.match,
                           found.text.substr(hit.match.end - hit.match.begin), result))
    return false;
  result.record.may_be_cut = !line_.whole && ends_line;
  assembler_.add_record(found, result, beside);
  return true;
}

bool LogParser::take_error(const Catalog::Entry& entry, std::string_view text,
                           const LinePrefix& prefix) {
  Match match;
  return entry.pattern().match_at(text, 0, match) &&
         assembler_.add_message({entry, prefix, line_.number, text}, match);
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
  take_unknown(loose.text + std::string(text), loose.prefix.or_default(),
               std::max(depth, kMostNesting));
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
