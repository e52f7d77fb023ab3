#include "cli/checkpoint_advice.h"

#include "resume/scan_reaction.h"
#include "store/schema.h"
#include "store/stored_runs.h"

namespace nanwatch {

ReadOptions logs_only(ReadOptions options) {
  std::erase_if(options.paths, names_checkpoint);
  return options;
}

ResumeAdvice advice_after(const Verdict& verdict, const ReadOptions& options,
                          ScanSession& session) {
  if (verdict.status != Status::kDiverged) return {};
  if (!options.paths.empty()) {
    return session.advice_for(history_of(verdict, options.paths), Inquiry::kNarrowOnset);
  }
  sqlite::Connection database = open_for_reading(options.database);
  return stored_advice(verdict, stored_ledger(database)[resume_key(verdict.run)])
      .value_or(ResumeAdvice{});
}

}  // namespace nanwatch
