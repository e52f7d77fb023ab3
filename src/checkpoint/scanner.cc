#include "checkpoint/scanner.h"

#include <filesystem>
#include <unordered_map>

#include "util/error.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;

// How each entry is named within its checkpoint; empty when it is the only one.
std::vector<std::string> labels_of(const Checkpoint& checkpoint) {
  std::vector<std::string> labels;
  for (const std::string& entry : checkpoint.entries) {
    if (checkpoint.entries.size() == 1) {
      labels.emplace_back();
    } else if (entry.starts_with(checkpoint.path + '/')) {
      labels.push_back(entry.substr(checkpoint.path.size() + 1) + ':');
    } else {
      labels.push_back(fs::path(entry).filename().string() + ':');
    }
  }
  return labels;
}

std::string labelled(const std::string& label, const std::string& text) {
  return label.empty() ? text : label + ' ' + text;
}

std::vector<TensorResult> tensor_results(const ScanPlan& plan, const std::vector<Counts>& of_job,
                                         const std::vector<std::string>& labels) {
  std::vector<Counts> of_source(plan.sources.size());
  for (std::size_t i = 0; i < plan.jobs.size(); ++i) of_source[plan.jobs[i].source].add(of_job[i]);

  std::vector<TensorResult> results;
  std::unordered_map<std::string, int> uses;
  for (const ScanPlan::Tensor& tensor : plan.tensors) {
    // Different keys can spell one name, as 1 and "1" do.
    const std::string wanted = labels[tensor.entry] + tensor.name;
    std::string name = wanted;
    while (!uses.try_emplace(name, 1).second) name = fmt::format("{}#{}", wanted, ++uses[wanted]);
    const std::string file = fs::path(plan.entries[tensor.entry]).filename();
    TensorResult result{name, tensor.dtype, tensor.shape, part_of(file, tensor.name)};
    for (const std::size_t source : tensor.sources) result.counts.add(of_source[source]);
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace

ScanResult scan_checkpoint(const Checkpoint& checkpoint, ScanEngine& engine,
                           DistributedScan* distributed, const ScanEngine::Progress& progress) {
  ScanResult result{.checkpoint = checkpoint, .failure = checkpoint.defect};
  const std::vector<std::string> labels = labels_of(checkpoint);
  const ScanPlan plan = make_plan(checkpoint.entries);
  const auto fail = [&](const std::string& reason) {
    if (result.failure.empty()) result.failure = reason;
  };
  for (const auto& [entry, text] : plan.notes)
    result.notes.push_back(labelled(labels[entry], text));
  for (const auto& [entry, text] : plan.failures) {
    if (!result.failure.empty()) result.notes.push_back(labelled(labels[entry], text));
    fail(labelled(labels[entry], text));
  }
  try {
    result.tensors =
        tensor_results(plan,
                       distributed != nullptr ? distributed->count(plan, engine, progress)
                                              : engine.count(plan, plan.jobs, progress),
                       labels);
  } catch (const Error& problem) {
    fail(problem.what());
  }
  if (versions_of(plan.files) != plan.versions) {
    result.failure = "still being written, or deleted: it changed while it was read";
    result.tensors.clear();
  }
  return result;
}

}  // namespace nanwatch
