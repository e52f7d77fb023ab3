#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "record/source.h"
#include "record/step_gatherer.h"

namespace nanwatch {

// What the names in and of metric files mean, from parsers/metrics/names.toml. Safe on any thread.
class MetricNames {
 public:
  MetricNames();
  ~MetricNames();
  MetricNames(const MetricNames&) = delete;
  MetricNames& operator=(const MetricNames&) = delete;

  // Throws for a kind of file that the data file does not list.
  [[nodiscard]] const Source& source(std::string_view kind) const;
  [[nodiscard]] bool is_file_of(std::string_view kind, std::string_view file_name) const;

  [[nodiscard]] NameMeaning meaning_of(std::string_view name) const;
  // The same in a file whose folder may say that it holds validation.
  [[nodiscard]] NameMeaning meaning_in(std::string_view folder, std::string_view name) const;
  // The key under which a JSON document lists its records.
  [[nodiscard]] const std::string& history_key() const;
  // Whether a file that no metric decoder wants is a data set, by its name and start.
  [[nodiscard]] bool is_data_set(std::string_view file_name, std::string_view first_bytes) const;

 private:
  struct Data;
  std::unique_ptr<const Data> data_;
};

}  // namespace nanwatch
