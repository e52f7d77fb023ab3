#include "resume/listing/for_report.h"

#include <algorithm>
#include <ranges>

#include "resume/locate.h"

namespace nanwatch {
namespace {

constexpr int kEarlierAttemptsScanned = 3;

// The attempt's last file that the logs vouch for, and the first that they do not.
std::vector<const ListedCheckpoint*> around_onset(const std::vector<ListedCheckpoint>& listing,
                                                  int attempt) {
  const ListedCheckpoint* sound = nullptr;
  const ListedCheckpoint* late = nullptr;
  for (const ListedCheckpoint& listed : listing) {
    if (listed.place.attempt != attempt || listed.presence != ListedCheckpoint::Presence::kThere)
      continue;
    if (listed.objection.empty()) sound = &listed;
    if (!listed.objection.empty() && late == nullptr) late = &listed;
  }
  std::vector<const ListedCheckpoint*> both = {sound, late};
  std::erase_if(both, [](const ListedCheckpoint* each) { return each == nullptr || each->scan; });
  return both;
}

}  // namespace

std::vector<ListedCheckpoint> listing_for_report(const Verdict& verdict,
                                                 const std::vector<std::string>& paths,
                                                 ScanSession* session) {
  if (paths.empty()) return checkpoint_listing(verdict, {});
  CheckpointFacts facts{locate_checkpoints(history_of(verdict, paths))};
  std::vector<ListedCheckpoint> listing = checkpoint_listing(verdict, facts);
  if (session == nullptr) return listing;

  ScanCache scans(*facts.files, [&](const Checkpoint& file) { return session->scan(file); });
  int attempts = 0;
  for (const Attempt& attempt : std::views::reverse(verdict.earlier())) {
    if (attempt.status != Status::kDiverged || ++attempts > kEarlierAttemptsScanned) continue;
    for (const ListedCheckpoint* listed : around_onset(listing, attempt.number)) {
      const auto file = std::ranges::find(*facts.files, listed->path, &Checkpoint::path);
      facts.scans.push_back(scanned_checkpoint(scans.result(file - facts.files->begin()), ""));
    }
  }
  return facts.scans.empty() ? listing : checkpoint_listing(verdict, facts);
}

}  // namespace nanwatch
