#pragma once

#include <map>
#include <string>

#include "model/verdict.h"
#include "serve/http.h"

namespace nanwatch {

// /api/v1/runs/NAME/series. Throws for a parameter that is unknown or has a bad value.
[[nodiscard]] http::Reply series_reply(const std::string& database, const std::string& run,
                                       const Verdict& verdict,
                                       const std::map<std::string, std::string>& query);

}  // namespace nanwatch
