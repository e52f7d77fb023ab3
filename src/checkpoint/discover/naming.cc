#include "checkpoint/discover/naming.h"

#include <re2/re2.h>

namespace nanwatch {
namespace {

// Compiled at first use, and matched against bytes: names need not be UTF-8.
class NamePattern {
 public:
  explicit NamePattern(const char* text) : re_(std::string("(?is)") + text, RE2::Latin1) {}

  template <typename... Captures>
  [[nodiscard]] bool in(std::string_view text, Captures*... captures) const {
    return RE2::PartialMatch({text.data(), text.size()}, re_, captures...);
  }

  [[nodiscard]] std::optional<std::int64_t> number_in(std::string_view text) const {
    std::int64_t number = 0;
    return in(text, &number) ? std::optional(number) : std::nullopt;
  }

  [[nodiscard]] std::string replaced(std::string_view text, const char* with) const {
    std::string result(text);
    RE2::GlobalReplace(&result, re_, with);
    return result;
  }

 private:
  RE2 re_;
};

}  // namespace

FileRole file_role(std::string_view name) {
  static const NamePattern entry(
      R"(\.(pt|pth|ckpt|safetensors|pth?\.tar|(safetensors|bin)\.index\.json)$)"
      R"(|^(__\d+)?\.metadata$|^(pytorch_model|adapter_model|optimizer)[^.]*\.bin$|^\d+\.state$)");
  static const NamePattern if_signed(R"(\.(bin|state|index)$)");
  static const NamePattern data(R"(\.(data-\d{5}-of-\d{5}|distcp)$)");
  if (entry.in(name)) return FileRole::kEntry;
  if (if_signed.in(name)) return FileRole::kIfSigned;
  if (data.in(name)) return FileRole::kData;
  return name.ends_with(".meta") ? FileRole::kCompanion : FileRole::kNone;
}

std::string group_key(std::string_view name) {
  if (name.ends_with(".distcp") || name.ends_with(".metadata")) return "";
  static const NamePattern bundle(R"(\.(index|meta|data-\d{5}-of-\d{5})$)");
  if (bundle.in(name)) return bundle.replaced(name, "");
  static const NamePattern marks(R"(\.index\.json$|-\d+-of-\d+|(^|[-_.])(rank|shard)[-_=]?\d+)");
  static const NamePattern before_extension(R"((?:\.opt|_ema|^(consolidated)\.\d+)(\.\w+)$)");
  static const NamePattern numbered_optimizer(R"(^optim(?:izer)?([-_.]\d))");
  return numbered_optimizer.replaced(before_extension.replaced(marks.replaced(name, ""), R"(\1\2)"),
                                     R"(model\1)");
}

std::optional<ShardNumber> shard_number(std::string_view name) {
  static const NamePattern counted(R"(-(\d{1,6})-of-(\d{1,6})\b)");
  static const NamePattern ranked(R"((?:(?:^|[-_.])rank[-_=]?|^consolidated\.)(\d{1,6}))");
  int index = 0;
  int count = 0;
  if (counted.in(name, &index, &count)) return ShardNumber{index, count};
  if (ranked.in(name, &index)) return ShardNumber{index};
  return std::nullopt;
}

ProgressMark spelled_mark(std::string_view name) {
  static const NamePattern epoch(R"((?:^|[^a-z])ep(?:och)?[-_=]?(\d+))");
  static const NamePattern epoch_after(R"(^(\d+)epoch)");
  static const NamePattern padded_epoch(R"([a-z_]\.(\d{3,})(?:\.|$))");
  static const NamePattern step(
      R"((?:^|[^a-z]|global)(?:step|iter|iteration|update)s?[-_=]?(\d+))");
  static const NamePattern numbered(R"((?:checkpoint|ckpt)[-_]?(?:\d+_)?(\d+))");
  static const NamePattern leading(R"(^(\d+)[_.])");
  ProgressMark mark{epoch.number_in(name), step.number_in(name)};
  mark.fill_from({epoch_after.number_in(name), numbered.number_in(name)});
  mark.fill_from({padded_epoch.number_in(name), leading.number_in(name)});
  return mark;
}

ProgressMark guessed_mark(std::string_view name) {
  static const NamePattern last(R"([a-z][-_.]?(\d+)(?:\.[a-z.]+)?$)");
  static const NamePattern not_a_step(
      R"((^|[-_.])(v|b?fp?|int|bs|seed|avg|top)[-_]?\d+(\.[a-z.]+)?$)");
  const ProgressMark mark = spelled_mark(name);
  if (mark.known() || is_crash_dump(name) || not_a_step.in(name)) return mark;
  return {.step = last.number_in(name)};
}

bool has_separate_number(std::string_view name) {
  static const NamePattern separate(R"([-_.]\d+(\.[a-z.]+)?$)");
  return separate.in(name);
}

bool is_crash_dump(std::string_view name) {
  static const NamePattern dump(
      R"(^bad[-_]model|^batch-[0-9a-f]{8}-|(^|[-_.])(crash|broken)([-_.]|$))");
  return dump.in(name);
}

bool is_step_folder(std::string_view name) {
  static const NamePattern folder(
      R"(^((checkpoint|ckpt|global_?step|step|iter|iteration|epoch)[-_=]?\d+[-_]?)+(\.\w+)?$)"
      R"(|\.ckpt$)");
  return folder.in(name);
}

bool is_staging_folder(std::string_view name) {
  static const NamePattern staging(R"(_temp(_[0-9a-f]+)?$|^tmp-checkpoint-)");
  return staging.in(name);
}

bool is_fixed_name(std::string_view name) {
  static const NamePattern fixed(R"(^((pytorch_|adapter_)?model|optimizer|scheduler|scaler)"
                                 R"(|training_args|rng_state(_\d+)?)\.(pth?|bin|safetensors)$)");
  return fixed.in(name);
}

std::string without_numbers(std::string_view name) {
  static const NamePattern number(R"(\d+)");
  return number.replaced(name, "#");
}

StatePart part_of(std::string_view file_name, std::string_view tensor) {
  static const NamePattern optimizer(
      R"(^opt/|(^|/)([a-z]+_)?optim[^/.]*/|^optimizer\.|(^|/)state/\d+/[^/]+$)"
      R"(|\.OPTIMIZER_SLOT|(^|/)beta[12]_power)"
      R"(|/(exp_avg[a-z_]*|momentum_buffer|(Adam|RMSProp|Momentum|Adagrad|NovoGrad)(_\d)?)$)");
  static const NamePattern averaged(
      R"((^|[/._])(ema|swa|model_avg|avg_model|averaged_model|ExponentialMovingAverage)([/._]|$))");
  static const NamePattern other(
      R"(^(callbacks|loops|sampler|amp|[a-z_]*(scheduler|scaler|rng_state|metric)s?[a-z_]*)[/.])"
      R"(|^(best_|training_args)|^[a-z_]*loss$|^(args|cfg|hyper_parameters|extra_state)/)");
  static const NamePattern model(R"(^(model|module|state_dict)\d*/)");
  static const NamePattern optimizer_file(R"(optim|\.opt\.|^opt_?\d+\.)");
  if (optimizer.in(tensor)) return StatePart::kOptimizer;
  if (averaged.in(tensor) || averaged.in(file_name)) return StatePart::kAveraged;
  if (model.in(tensor)) return StatePart::kModel;
  if (other.in(tensor) || (is_fixed_name(file_name) && other.in(file_name)))
    return StatePart::kOther;
  return optimizer_file.in(file_name) ? StatePart::kOptimizer : StatePart::kModel;
}

std::string_view name_of(StatePart part) {
  constexpr std::string_view kNames[] = {"model", "averaged model", "optimizer", "other state"};
  return kNames[static_cast<int>(part)];
}

bool is_mask(std::string_view tensor) {
  static const NamePattern mask(R"((mask|causal|alibi|attn_bias|attention_bias)[^/.]*$)");
  return mask.in(tensor);
}

bool is_running_extreme(std::string_view tensor) {
  static const NamePattern extreme(
      R"((^|[/.])((min|max)_vals?|(best|lowest)[^/.]*|min_[a-z_]*loss|kth_value|current_score)$)"
      R"(|/best_k_models/)");
  return extreme.in(tensor);
}

bool is_statistic(std::string_view tensor) {
  static const NamePattern statistic(R"((running|moving)_|cluster_size|embed_avg|cmvn)");
  return statistic.in(tensor);
}

}  // namespace nanwatch
