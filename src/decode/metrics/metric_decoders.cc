#include "decode/metrics/metric_decoders.h"

#include <filesystem>

#include "decode/metrics/metric_format.h"
#include "decode/text/line_prefix.h"

namespace nanwatch {
namespace {

std::optional<Rank> rank_in_path(const Catalog& catalog, const std::filesystem::path& path) {
  for (const std::string name : {path, path.parent_path(), path.parent_path() / path.stem()}) {
    const LinePrefix prefix = LinePrefix::of_file(catalog, name);
    if (prefix.own_rank || prefix.task) return prefix.own_rank ? prefix.own_rank : prefix.task;
  }
  return std::nullopt;
}

DecoderKind kind_of(const MetricFormat& format, const MetricNames& names, const Catalog& catalog) {
  const Source* source = &names.source(format.name);
  DecoderKind kind{.name = source->name, .sources = {source}};
  kind.looks_for = [format, &names](std::string_view name) {
    return names.is_file_of(format.name, name);
  };
  kind.accepts = [format, &names](std::string_view name, std::string_view first_bytes) {
    return format.accepts(names, names.is_file_of(format.name, name), first_bytes);
  };
  kind.for_run = [format, source, &names, &catalog](LayoutTable& layouts) -> DecoderKind::Open {
    return [format, source, &names, &catalog, &layouts](const std::string& path, saved::Any state) {
      const std::string folder = std::filesystem::path(path).parent_path().filename();
      const auto meaning_of = [&names, folder](std::string_view name) {
        return names.meaning_in(folder, name);
      };
      return format.open(
          {names,
           layouts,
           {source, rank_in_path(catalog, path), format.file_is_one_launch, meaning_of}},
          std::move(state));
    };
  };
  return kind;
}

}  // namespace

std::vector<DecoderKind> metric_decoders(const MetricNames& names, const Catalog& catalog) {
  std::vector<DecoderKind> kinds;
  for (const MetricFormat& format : {tensorboard_format(), json_history_format(),
                                     json_list_format(), json_lines_format(), csv_format()}) {
    kinds.push_back(kind_of(format, names, catalog));
  }
  return kinds;
}

}  // namespace nanwatch
