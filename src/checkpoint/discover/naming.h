#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/formats/progress_mark.h"

// What trainers' naming habits say about files, folders and tensors. Nothing here reads a file, and
// each function takes one name rather than a path.
namespace nanwatch {

enum class FileRole {
  kNone,
  kEntry,      // A reader starts here: `.pt`, `.safetensors`, `.index.json`.
  kIfSigned,   // Likewise, but other programs use the extension too: `.bin`, `.state`, `.index`.
  kData,       // Read through an entry: `.data-00000-of-00001`, `.distcp`.
  kCompanion,  // Belongs, but holds no tensors: `.meta`.
};
[[nodiscard]] FileRole file_role(std::string_view name);

// The same for the files of one checkpoint: the name without the marks of optimizer, rank and
// shard. For a TensorFlow bundle it is the prefix, and for a distributed checkpoint it is empty.
[[nodiscard]] std::string group_key(std::string_view name);

struct ShardNumber {
  int index;
  std::optional<int> count;
};
// Of "model-00001-of-00004.safetensors" or "ckpt-rank3.pt".
[[nodiscard]] std::optional<ShardNumber> shard_number(std::string_view name);

// Only what the name spells out: "checkpoint-40", "epoch=3-step=900", "network.012".
[[nodiscard]] ProgressMark spelled_mark(std::string_view name);
// That, or else a number that ends the name, taken as a step.
[[nodiscard]] ProgressMark guessed_mark(std::string_view name);
// Whether its last number stands apart from the word before it: "model_5.pt", not "resnet50.pt".
[[nodiscard]] bool has_separate_number(std::string_view name);

// Written when training failed, so never a place to resume from.
[[nodiscard]] bool is_crash_dump(std::string_view name);
// A folder that is one checkpoint: "checkpoint-500", "global_step200", "iter_0004000".
[[nodiscard]] bool is_step_folder(std::string_view name);
// A folder that a trainer is still filling, and will rename.
[[nodiscard]] bool is_staging_folder(std::string_view name);
// One of the fixed names of a saved model's folder: "model.safetensors", "optimizer.pt".
[[nodiscard]] bool is_fixed_name(std::string_view name);
// "checkpoint-#.pt".
[[nodiscard]] std::string without_numbers(std::string_view name);

enum class StatePart { kModel, kAveraged, kOptimizer, kOther };
[[nodiscard]] StatePart part_of(std::string_view file_name, std::string_view tensor);
[[nodiscard]] std::string_view name_of(StatePart part);

// Holds -inf by design.
[[nodiscard]] bool is_mask(std::string_view tensor);
// Starts at Inf by design: a best score so far, or an observed range.
[[nodiscard]] bool is_running_extreme(std::string_view tensor);
// Follows the data rather than the gradient, so it may leap in a healthy run.
[[nodiscard]] bool is_statistic(std::string_view tensor);

}  // namespace nanwatch
