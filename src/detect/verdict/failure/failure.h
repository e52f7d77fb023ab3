#pragma once

#include <optional>
#include <span>

#include "detect/verdict/failure/signs.h"

namespace nanwatch {

// All that the logs say of the failure that `cause` began.
[[nodiscard]] Failure failure_from(const AttemptEvidence& evidence, const Signs& signs,
                                   const Sign& cause);

// What a failure has in common with an earlier one, or nothing. `run` and `attempt` are left unset.
[[nodiscard]] std::optional<Recurrence> resemblance(const Failure& failure, const Failure& earlier);

// The latest of the `earlier` attempts whose failure resembles this one's.
[[nodiscard]] std::optional<Recurrence> find_recurrence(const Attempt& attempt,
                                                        std::span<const Attempt> earlier);

}  // namespace nanwatch
