#include "cli/checkpoint_advice.h"

#include "resume/divergence_advice.h"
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
  std::optional<AdviceStorage> storage;
  if (!options.database.empty()) {
    storage = {.load = std::bind_front(stored_entry, options.database, verdict.run),
               .save = std::bind_front(store_entry, options.database, verdict.run)};
  }
  return advice_after_divergence(verdict, options.paths, session, storage);
}

}  // namespace nanwatch
