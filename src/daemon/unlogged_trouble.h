#pragma once

#include "detect/rules/rule_book.h"
#include "model/folder_survey.h"
#include "model/verdict.h"

// Trouble that no log shows, put into the attempt of the launch that has it.
namespace nanwatch {

// NaN weights are never cured, so they confirm a divergence that the logs have begun to show, and
// are one where the logs show none. They have the actions of the rule for a NaN loss.
void add_ruin(const FolderSurvey::Ruin& ruin, const Rules& rules, Verdict& verdict);

// For NaN weights that a later good record contradicts.
void warn_of_ruin(const FolderSurvey::Ruin& ruin, Attempt& attempt);

// A stall of a job whose console has no records to keep pace by.
void add_silence(Duration silence, const Rules& rules, Attempt& attempt);

}  // namespace nanwatch
