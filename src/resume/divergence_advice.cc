#include "resume/divergence_advice.h"

#include "resume/history.h"
#include "resume/stored_advice.h"

namespace nanwatch {

ResumeAdvice advice_after_divergence(const Verdict& verdict, const std::vector<std::string>& paths,
                                     ScanSession& session,
                                     const std::optional<AdviceStorage>& storage) {
  if (!needs_resuming(verdict.latest())) return {};
  if (!storage) return session.advice_for(history_of(verdict, paths), Inquiry::kNarrowOnset);
  const std::string entry = storage->load();
  if (paths.empty()) return stored_advice(verdict, entry).value_or(ResumeAdvice{});

  RunHistory history = history_of(verdict, paths);
  history.kept = stored_copy(entry);
  ResumeAdvice advice = session.advice_for(history, Inquiry::kNarrowOnset);
  storage->save(advice_entry(question_of(verdict), advice));
  return advice;
}

}  // namespace nanwatch
