#pragma once

#include <memory>

#include "detect/piece.h"
#include "store/log_state.h"
#include "store/rows.h"
#include "tail/follower.h"

namespace nanwatch {

struct ParseScratch;

// One log on its way from bytes to summaries and rows: the pipeline that `why` and `watch` share.
// Different logs can be fed on different threads.
class LogFile {
 public:
  LogFile(LogState saved, const ParsersAndRules& parsers_and_rules,
          std::shared_ptr<Follower> reader, bool keep_rows);

  // Takes a chunk whose outcome is kRead.
  void feed(const Chunk& chunk, ParseScratch& scratch, ReadTime time);
  // As LogParser's.
  void settle(ParseScratch& scratch, ReadTime time);
  void finish(ParseScratch& scratch, ReadTime time);

  [[nodiscard]] const std::string& path() const { return state.cursor.path; }
  [[nodiscard]] LogView view() const;

  LogState state;
  Rows rows;                           // Not yet handed to the store.
  std::shared_ptr<Follower> follower;  // Null once nothing more will be read.
  bool named = false;
  bool pipe = false;
  bool network = false;
  bool appeared = false;     // It was not there when the daemon first looked.
  bool unsaved = false;      // The state differs from the one that the store was last given.
  std::int64_t dropped = 0;  // Records to be read again when the store has caught up.
  std::int64_t unread = 0;
  std::string problem;  // Why the last read failed.

 private:
  template <typename Step>
  void parse(ParseScratch& scratch, ReadTime time, Step step);

  const ParsersAndRules& parsers_and_rules_;
  LinePrefix origin_;
  bool keep_rows_;
};

}  // namespace nanwatch
