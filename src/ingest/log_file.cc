#include "ingest/log_file.h"

#include "decode/text/log_parser.h"

namespace nanwatch {

LogFile::LogFile(LogState saved, const ParsersAndRules& parsers_and_rules,
                 std::shared_ptr<Follower> reader, bool keep_rows)
    : state(std::move(saved)),
      follower(std::move(reader)),
      parsers_and_rules_(parsers_and_rules),
      origin_(LinePrefix::of_file(parsers_and_rules.catalog(), path())),
      keep_rows_(keep_rows) {}

template <typename Step>
void LogFile::parse(ParseScratch& scratch, ReadTime time, Step step) {
  Tracker tracker(parsers_and_rules_, state.summary, time, keep_rows_ ? &rows : nullptr);
  LogParser parser(scratch, origin_, state.parser, tracker);
  step(parser);
  unsaved = true;
}

void LogFile::feed(const Chunk& chunk, ParseScratch& scratch, ReadTime time) {
  unsaved = unsaved || chunk.cursor.path != path() || chunk.cursor.offset != state.cursor.offset ||
            chunk.cursor.inode != state.cursor.inode;
  state.cursor = chunk.cursor;
  unread = chunk.unread;
  problem.clear();
  if (!chunk.bytes.empty())
    parse(scratch, time, [&](LogParser& parser) { parser.feed(chunk.bytes); });
}

void LogFile::settle(ParseScratch& scratch, ReadTime time) {
  if (is_holding(state.parser)) parse(scratch, time, [](LogParser& parser) { parser.settle(); });
}

void LogFile::finish(ParseScratch& scratch, ReadTime time) {
  if (is_holding(state.parser) || !state.parser.lines.partial.empty()) {
    parse(scratch, time, [](LogParser& parser) { parser.finish(); });
  }
}

LogView LogFile::view() const {
  return {state.number, path(), &state.summary, state.parser.tasks_are_nodes, state.rewritten};
}

}  // namespace nanwatch
