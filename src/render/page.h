#pragma once

#include <string>

#include "model/verdict.h"
#include "resume/listing/listing.h"

// The page in src/render/page/, as one HTML text that loads nothing from anywhere.
namespace nanwatch {

// Holds no data, and asks its own server for it.
[[nodiscard]] std::string live_page();

// Holds the verdict and the run's series from `database`, and works offline. Throws.
[[nodiscard]] std::string report_page(const Verdict& verdict,
                                      std::span<const ListedCheckpoint> checkpoints,
                                      const std::string& database);

}  // namespace nanwatch
