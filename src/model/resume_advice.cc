#include "model/resume_advice.h"

#include <nlohmann/json.hpp>

namespace nanwatch {

void add_resume_json(const ResumeAdvice& advice, Json& verdict) {
  verdict["checkpoints"] = Json::array();
  verdict["resume_from"] = json_or_null(advice.resume_from);
}

}  // namespace nanwatch
