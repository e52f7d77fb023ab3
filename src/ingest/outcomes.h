#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "model/key_value_store.h"
#include "model/verdict.h"

// How each attempt of each run ended, kept in the ledger for the view `attempts`, and so that one
// run's failure can be compared with the others'.
namespace nanwatch {

// Writes only what has changed. An attempt that is running changes nothing by going on.
void save_outcomes(const Verdict& verdict, KeyValueStore& ledger);

using LedgerEntries = std::function<std::map<std::string, std::string>(std::string_view prefix)>;

// Sets `again` on the latest failure if another run's resembles it, and no attempt of its own does.
void recall_other_runs(const LedgerEntries& entries, Verdict& verdict);

}  // namespace nanwatch
