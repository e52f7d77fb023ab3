#include "resume/divergence_advice.h"

#include <filesystem>

#include "resume/history.h"
#include "resume/stored_advice.h"

namespace nanwatch {
namespace {

// Only where its folder can be seen: a database is often read on another machine.
ResumeAdvice without_lost_offer(ResumeAdvice advice) {
  namespace fs = std::filesystem;
  const std::string path = advice.resume_from.value_or("");
  const std::string original = advice.kept_from.value_or(path);
  std::error_code ignored;
  if (path.empty() || fs::exists(path, ignored) || fs::exists(path + ".index", ignored) ||
      !fs::exists(fs::path(original).parent_path(), ignored)) {
    return advice;
  }
  advice.problem = path + " was on offer, but is gone; give the paths to scan again";
  advice.resume_from = advice.kept_from = std::nullopt;
  return advice;
}

}  // namespace

ResumeAdvice advice_after_divergence(const Verdict& verdict, const std::vector<std::string>& paths,
                                     ScanSession& session,
                                     const std::optional<AdviceStorage>& storage) {
  if (!needs_resuming(verdict.latest())) return {};
  if (!storage) return session.advice_for(history_of(verdict, paths), ScanGoal::kNarrowOnset);
  const std::string entry = storage->load();
  if (paths.empty())
    return without_lost_offer(stored_advice(verdict, entry).value_or(ResumeAdvice{}));

  RunHistory history = history_of(verdict, paths);
  history.kept = stored_copy(entry);
  ResumeAdvice advice = session.advice_for(history, ScanGoal::kNarrowOnset);
  storage->save(advice_entry(question_of(verdict), advice, entry));
  return advice;
}

}  // namespace nanwatch
