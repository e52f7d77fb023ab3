#pragma once

#include <chrono>
#include <map>
#include <string>

#include "model/reaction.h"
#include "util/terminal.h"

namespace nanwatch {

// Prints each incident when it opens, and again when more is known. Every line starts with
// "nanwatch: ", by which the parsers know it when it lands in a watched log.
class IncidentPrinter : public Reaction {
 public:
  enum class Style { kText, kJson };

  explicit IncidentPrinter(Style style);

  void update(const RunStatus& run) override;
  void wind_down() override;

 private:
  struct LastPrinted {
    std::string text;
    Incident::State state = Incident::State::kOpen;
    std::chrono::steady_clock::time_point at;
    std::string held;  // A refinement that came too soon after the last.
  };

  [[nodiscard]] std::string describe(const RunStatus& run, const Incident& incident) const;

  Style style_;
  Palette palette_;
  std::map<std::string, LastPrinted> printed_;    // By incident.
  std::map<std::string, std::string> announced_;  // By run.
};

// Prints the answer as `why` does, with the same mark on each line of text. Warns instead when
// nothing was recognised.
void print_answer(IncidentPrinter::Style style, const Verdict& verdict);

}  // namespace nanwatch
