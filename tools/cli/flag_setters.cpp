#include "tools/cli/flag_setters.h"

#include <algorithm>

#include "core/error.h"
#include "models/zoo/catalog.h"
#include "runtime/data/outline.h"
#include "runtime/files/text.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/imported/opening.h"

namespace enginebench::cli {
namespace {

// Returns whether the flag names an ONNX file.
bool set_onnx(O o, V v) {
  std::error_code absent;
  std::optional<std::filesystem::path>& onnx = o.run.model.onnx;
  if (!has_onnx_name(v.text()) || std::filesystem::is_directory(v.path(), absent)) return false;
  if (!std::filesystem::exists(v.path(), absent))
    throw bad_input("there is no file {}; check the path", v.text());
  if (onnx && onnx != v.path())
    throw bad_input("{} and {} each hold a model with its weights; give one of them",
                    onnx->string(), v.text());
  onnx = v.path();
  return true;
}

}  // namespace

void set_isa(O o, V v) {
  std::vector<std::string_view> names(kIsaNames.begin(), kIsaNames.end());
  names.emplace_back("auto");
  const auto index = v.one_of<size_t>(names);
  o.run.device.isa =
      index < kIsaNames.size() ? std::optional(static_cast<Isa>(index)) : std::nullopt;
}

void set_model(O o, V v) {
  if (set_onnx(o, v)) return;
  if (v.text().ends_with(".tflite"))
    throw bad_input(
        "--model names a network; write a pilot with --save={0}, go on from one with "
        "--init_from={0}, or run one with --checkpoint={0}",
        v.text());
  // The zoo's name wins, and ./NAME is the folder.
  std::error_code absent;
  const bool is_path =
      v.text().find('/') != std::string_view::npos || std::filesystem::exists(v.text(), absent);
  if (!is_path || is_in_zoo(lower_case(v.text()))) {
    o.run.model.name = model_names()[choose("model", v.text(), model_names())];
  } else if (std::filesystem::is_directory(v.path(), absent)) {
    o.run.model.folder = v.path();
  } else if (std::filesystem::exists(v.path(), absent)) {
    throw bad_input(
        "--model takes a name or a folder, and {} is a file that does not end in .onnx; give a "
        "checkpoint with --checkpoint "
        "or --init_from, or the folder that holds config.json",
        v.text());
  } else {
    throw bad_input(
        "there is no folder {}; enginebench downloads nothing, so fetch the model's config.json "
        "and model.safetensors with a hub's client",
        v.text());
  }
}

void set_weights(O o, V v) {
  if (set_onnx(o, v)) return;
  (is_model_folder(v.path()) ? o.run.model.folder : o.run.checkpoint.weights) = v.path();
}

void set_classes(O o, V v) {
  o.run.model.classes_from_data = lower_case(v.text()) == "auto";
  if (!o.run.model.classes_from_data) o.run.model.options.classes = v.integer(1, kMostClasses);
}

void set_hidden(O o, V v) {
  constexpr size_t kMostLayers = 1000;
  std::vector<int64_t>& widths = o.run.model.options.hidden.emplace();
  if (lower_case(v.text()) == "none") return;
  for (const std::string_view part : split(v.text(), ','))
    widths.push_back(FlagValue(v.flag(), part).integer(1, 1 << 20));
  if (widths.size() > kMostLayers) v.refuse(fmt::format("up to {} layers", kMostLayers));
}

// The name may have colons of its own.
void add_input_shape(O o, V v) {
  const size_t colon = v.text().rfind(':');
  const std::string sizes = lower_case(v.text().substr(colon + 1));
  Shape shape;
  for (const std::string_view part : split(sizes, 'x')) {
    if (part.empty() || part.find_first_not_of("0123456789") != std::string_view::npos)
      v.refuse("one example's sizes, such as 3x224x224 or input_ids:128");
    shape.push_back(FlagValue(v.flag(), part).integer(1));
  }
  o.run.model
      .input_shapes[std::string(v.text().substr(0, colon == std::string_view::npos ? 0 : colon))] =
      shape;
}

std::vector<double> list_of(double (FlagValue::*read)() const, V v) {
  std::vector<double> values;
  for (const std::string_view part : split(v.text(), ','))
    values.push_back((FlagValue(v.flag(), trimmed(part)).*read)());
  return values;
}

void append_list(std::vector<std::string>& list, V v) {
  for (const std::string_view part : split(v.text(), ',')) list.emplace_back(trimmed(part));
}

void add_data(O o, V v) { std::ranges::copy(v.paths(), std::back_inserter(o.data)); }

void set_crop(O o, V v) {
  std::vector<int64_t> margins;
  for (const std::string_view part : split(v.text(), ','))
    margins.push_back(FlagValue(v.flag(), part).integer(0, kLargestImageSide));
  if (margins.size() > 4) v.refuse("TOP, or TOP,BOTTOM,LEFT,RIGHT");
  margins.resize(4);
  o.run.recipe.crop = {margins[0], margins[1], margins[2], margins[3]};
}

void set_augmentations(O o, V v) {
  constexpr std::array<std::string_view, 5> kNames = {"brightness", "blur", "crop", "mirror",
                                                      "none"};
  for (const std::string_view part : split(v.text(), ',')) {
    const size_t index = choose("augmentation", part, kNames);
    o.run.recipe.brightness = o.run.recipe.brightness == true || index == 0;
    o.run.recipe.blur = o.run.recipe.blur == true || index == 1;
    o.run.recipe.random_crop = o.run.recipe.random_crop == true || index == 2;
    o.run.recipe.mirror = o.run.recipe.mirror == true || index == 3;
  }
}

void set_subset(O o, V v) {
  constexpr std::array kWanted = {Wanted::train, Wanted::validation, Wanted::test};
  const std::optional<Subset> subset = subset_of_word(lower_case(v.text()));
  o.subset = kWanted[subset ? static_cast<size_t>(*subset) : v.one_of<size_t>(kSubsetNames)];
}

void set_seed(O o, V v) { o.run.recipe.seed = v.integer(0, INT64_MAX); }

void set_intra_threads(O o, V v) {
  const auto threads = static_cast<int>(v.integer(0, kMostThreads));
  o.run.device.threads = threads > 0 ? std::optional(threads) : std::nullopt;
}

void set_loss_type(O o, V v) {
  constexpr std::array<std::string_view, 2> kNames = {"total_loss", "base_loss"};
  o.run.recipe.reports_weight_decay = v.one_of<size_t>(kNames) == 0;
}

void set_data_format(O o, V v) {
  constexpr std::array<std::string_view, 2> kNames = {"nchw", "nhwc"};
  o.tf.data_format = v.one_of<size_t>(kNames) == 0 ? "NCHW" : "NHWC";
}

void set_variable_update(O o, V v) {
  for (const char* name :
       {"distributed_replicated", "distributed_all_reduce", "collective_all_reduce"}) {
    if (lower_case(v.text()) == name) v.refuse("horovod, under mpirun, for several hosts");
  }
  o.run.replicas.update = v.one_of<VariableUpdate>(kVariableUpdateNames);
}

void check_data_name(O /*o*/, V v) {
  if (!v.text().empty() && lower_case(v.text()) != "imagenet") {
    v.refuse("imagenet, as there are no models for the other data sets of tf_cnn_benchmarks");
  }
}

void set_plan_cache(Options& options, const FlagValue& value) {
  constexpr std::array<std::string_view, 5> kOff = {"off", "false", "no", "none", "0"};
  const bool is_off = std::ranges::count(kOff, lower_case(value.text())) > 0;
  options.run.device.plan_folder = is_off ? std::nullopt : std::optional(value.path());
}

void set_gpu_indices(O o, V v) {
  if (v.text().empty()) return;
  for (const std::string_view part : split(v.text(), ',')) {
    const auto index = static_cast<int>(FlagValue(v.flag(), part).integer(0, INT32_MAX));
    if (std::ranges::count(o.run.replicas.gpu_indices, index) > 0)
      v.refuse("a list that names each GPU once");
    if (std::ssize(o.run.replicas.gpu_indices) == kMostReplicas)
      v.refuse(fmt::format("up to {} GPUs", kMostReplicas));
    o.run.replicas.gpu_indices.push_back(index);
  }
  o.run.device.gpu.index = o.run.replicas.gpu_indices[0];
}

void set_loss_scale(O o, V v) {
  if (v.positive() < op::AdjustLossScale::kLeastScale ||
      v.positive() > op::AdjustLossScale::kMostScale)
    v.refuse("a number such as 128");
  o.run.recipe.loss_scale = static_cast<float>(v.positive());
}

double percent(V v) {
  const FlagValue number(v.flag(),
                         v.text().substr(0, v.text().size() - (v.text().ends_with('%') ? 1 : 0)));
  if (number.non_negative() >= 100) v.refuse("a percentage below 100");
  return number.non_negative();
}

void set_batch_size(O o, V v) {
  if (v.text() == "0")
    v.refuse("a whole number of 1 or more (leave it out for the model's own batch)");
  o.finds_batch = lower_case(v.text()) == "auto";
  if (!o.finds_batch) o.run.recipe.batch_size = v.integer(1, int64_t{1} << 40);
}

void set_label(O o, V v) {
  constexpr size_t kLongest = 200;
  if (v.text().size() > kLongest)
    throw bad_input("--label has over {} bytes; shorten it", kLongest);
  o.label = v.text();
}

// The runtime that a car names before it, as in tflite_linear, makes no difference to training.
void set_pilot_type(O o, V v) {
  const std::string type = lower_case(v.text().substr(v.text().rfind('_') + 1));
  if (type != "linear" && type != "categorical") v.refuse("linear or categorical");
  o.run.model.name = "donkey_" + type;
}

void set_trapeze(O o, V v) {
  std::vector<int64_t> sides;
  for (const std::string_view part : split(v.text(), ','))
    sides.push_back(FlagValue(v.flag(), trimmed(part)).integer(0, kLargestImageSide));
  if (sides.size() != 6)
    v.refuse("four corners' columns and two rows, such as 20,140,0,160,60,120");
  o.run.recipe.trapeze = {sides[0], sides[1], sides[2], sides[3], sides[4], sides[5]};
}

}  // namespace enginebench::cli
