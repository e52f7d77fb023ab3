#include "render/scan_json.h"

#include <nlohmann/json.hpp>

namespace nanwatch {
namespace {

Json tensors_json(const ScanResult& result) {
  Json::object_t tensors;
  tensors.reserve(result.tensors.size());
  for (const TensorResult& tensor : result.tensors) {
    // Names are unique, and operator[] would search all of them each time.
    tensors.emplace_back(tensor.name, Json{{"dtype", tensor.dtype->name},
                                           {"shape", tensor.shape},
                                           {"nan", tensor.counts.nan},
                                           {"inf", tensor.counts.inf},
                                           {"max_abs", json_number(tensor.max_abs())},
                                           {"part", name_of(tensor.part)},
                                           {"damaged", tensor.damaged()}});
  }
  return tensors;
}

Json jump_json(const WeightJump& jump) {
  return {{"since", jump.since}, {"tensor", jump.tensor}, {"from", jump.from},
          {"to", jump.to},       {"grown", jump.grown},   {"compared", jump.compared}};
}

}  // namespace

Json scan_result_json(const ScanResult& result) {
  const std::string objection = result.objection();
  Json json = {{"path", result.checkpoint.path},
               {"status", name_of(result.status())},
               {"usable", objection.empty()},
               {"reason", objection.empty() ? Json() : Json(objection)},
               {"epoch", json_or_null(result.checkpoint.mark.epoch)},
               {"step", json_or_null(result.checkpoint.mark.step)},
               {"files", result.checkpoint.files},
               {"jump", result.jump ? jump_json(*result.jump) : Json()},
               {"notes", result.notes}};
  json["tensors"] = tensors_json(result);
  return json;
}

}  // namespace nanwatch
