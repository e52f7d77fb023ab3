#pragma once

#include "model/run_status.h"
#include "util/enum_names.h"

// What alerts and the API call an incident's kind and state.
namespace nanwatch {

BOOST_DESCRIBE_ENUM(Incident::Kind, kDivergence, kStall, kRule)
BOOST_DESCRIBE_ENUM(Incident::State, kOpen, kRecovered, kSuperseded)

}  // namespace nanwatch
