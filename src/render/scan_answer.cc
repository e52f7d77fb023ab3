#include "render/scan_answer.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "render/scan_json.h"
#include "render/scan_text.h"
#include "util/text.h"

namespace nanwatch {

std::string scan_answer_json(const ScanCache& scans, const std::optional<std::string>& resume_from,
                             const ScanEngine& engine) {
  Json answer = {
      {"schema", 1},
      {"device", engine.on_gpu() ? "cuda" : "cpu"},
      {"device_note", engine.device_note().empty() ? Json() : Json(engine.device_note())},
      {"resume_from", json_or_null(resume_from)},
      {"checkpoints", Json::array()}};
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) {
    answer["checkpoints"].push_back(scan_result_json(*scans.scanned(i)));
  }
  return json_text(answer, 1) + '\n';
}

std::string scan_answer_text(const ScanCache& scans, const std::optional<std::string>& resume_from,
                             const std::string& device, std::size_t listed) {
  const Palette palette = Palette::for_stream(STDOUT_FILENO);
  std::string text;
  for (std::size_t i = 0; i < scans.checkpoints().size(); ++i) {
    text += scan_result_text(*scans.scanned(i), palette, listed);
  }
  text += "\nresume from  ";
  text += resume_from ? palette.strong(printable(*resume_from))
                      : palette.bad("nothing: no checkpoint here is usable");
  if (!device.empty()) text += "\ncounted on   " + printable(device);
  return text + '\n';
}

}  // namespace nanwatch
