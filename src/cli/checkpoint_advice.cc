#include "cli/checkpoint_advice.h"

#include "resume/stored_advice.h"
#include "store/database.h"
#include "store/schema.h"
#include "store/stored_runs.h"
#include "util/error.h"
#include "util/log.h"

namespace nanwatch {
namespace {

std::string stored_entry(const std::string& path, const std::string& run) {
  sqlite::Connection database = open_for_reading(path);
  return stored_key_values(database)[resume_key(run)];
}

// A scan can take long, so its answer is printed even when it cannot be stored.
void store_entry(const std::string& path, const std::string& run, const std::string& entry) try {
  FileSystem files;
  Database database(path, files);
  database.transaction([&] { database.put(resume_key(run), entry); });
} catch (const Error& problem) {
  log::warning("the scan's result was not stored: {}", problem.what());
}

}  // namespace

ReadOptions logs_only(ReadOptions options) {
  std::erase_if(options.paths, names_checkpoint);
  return options;
}

ResumeAdvice advice_after(const Verdict& verdict, const ReadOptions& options,
                          ScanSession& session) {
  if (verdict.latest().status != Status::kDiverged) return {};
  if (options.database.empty()) {
    return session.advice_for(history_of(verdict, options.paths), Inquiry::kNarrowOnset);
  }
  const std::string entry = stored_entry(options.database, verdict.run);
  if (options.paths.empty()) return stored_advice(verdict, entry).value_or(ResumeAdvice{});

  RunHistory history = history_of(verdict, options.paths);
  history.kept = stored_copy(entry);
  ResumeAdvice advice = session.advice_for(history, Inquiry::kNarrowOnset);
  store_entry(options.database, verdict.run, advice_entry(question_of(verdict), advice));
  return advice;
}

}  // namespace nanwatch
