#include "runtime/training/model_fitting.h"

#include "core/error.h"
#include "core/graph/op_traits.h"
#include "models/fine_tuning.h"
#include "runtime/data/class_folders.h"
#include "runtime/data/data_spec.h"
#include "runtime/training/imported/fitting.h"

namespace enginebench {
namespace {

template <typename Change>
void rebuild_with(ModelSpec& spec, Change change) {
  ZooOptions options = spec.model.zoo_options.value();
  change(options);
  if (options != spec.model.zoo_options) rebuild_model(spec, options);
}

bool is_of_any_size(const Model& model) { return model.zoo_options && model.zoo_options->hidden; }

// A network that starts by cutting patches would never see the pixels that are left over.
bool sees_every_pixel(const Model& model) {
  const auto* conv = std::get_if<op::Conv>(&model.graph.nodes().front().op);
  const int64_t patch = conv != nullptr && conv->window.height.size == conv->window.height.stride
                            ? conv->window.height.size
                            : 1;
  return model.input_shape()[0] % patch == 0 && model.input_shape()[1] % patch == 0;
}

// Returns whether the input has changed.
bool fit_images(ModelSpec& spec, const Shape& image, const ModelChoice& choice,
                const Notify& note) {
  const Shape before = spec.model.input_shape();
  if (before.size() != 3 || before == image || spec.recipe.preprocessing.takes_tubs) return false;
  ModelSpec fitted = spec;
  rebuild_with(fitted, [&](ZooOptions& options) { options.channels = image[2]; });
  const bool can_resize = spec.recipe.preprocessing.resizing.has_value();
  try {
    ModelSpec sized = fitted;
    rebuild_with(sized, [&](ZooOptions& options) {
      options.image_size = choice.options.image_size.value_or(ImageSize{image[0], image[1]});
    });
    if (!can_resize || sees_every_pixel(sized.model)) fitted = std::move(sized);
  } catch (const Error&) {
    if (!can_resize) throw;
  }
  // The arrays are whole images, so a photo must not be cropped either.
  if (can_resize || fitted.model.input_shape() == image)
    fitted.recipe.preprocessing.resizing = {.keeps_aspect = false};
  spec = std::move(fitted);
  const Shape after = spec.model.input_shape();
  if (after != before)
    note(fmt::format("{} takes images of {}, to fit the data", spec.model.name, to_string(after)));
  return after != before;
}

void fit_table(ModelSpec& spec, const DataOutline& data, const ModelChoice& choice) {
  const int64_t outputs = data.labels_are_measures ? 1 : data.classes;
  if (choice.options.classes.value_or(outputs) != outputs)
    throw bad_input("{} has {} classes; say --num_classes=auto", data.table.value().target,
                    outputs);
  rebuild_with(spec, [&](ZooOptions& options) {
    options.features = data.example.at(0);
    options.classes = outputs;
  });
  spec.recipe.preprocessing.table = data.table;
  spec.recipe.objectives[0].scaling = data.target_scaling;
  spec.recipe.classes.names = data.class_names;
}

// Returns whether the head has changed.
bool fit_text_head(ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
                   const Notify& note) {
  const std::optional<TextHead> before = spec.model.zoo_options.value().text_head;
  if (!before || (data.classes == 0 && !data.labels_are_measures)) return false;
  const bool labels_are_tokens =
      !choice.options.classes && !choice.classes_from_data &&
      data.classes > std::min(kMostUsualClasses, spec.model.id_limit(0) / 2);
  const TextHead head = !data.labels_tokens ? TextHead::sequence_classes
                        : labels_are_tokens ? TextHead::masked_tokens
                                            : TextHead::token_classes;
  if (head == before) return false;
  rebuild_with(spec, [&](ZooOptions& options) {
    options.text_head = head;
    options.classes = head == TextHead::masked_tokens
                          ? std::nullopt
                          : std::optional(choice.options.classes.value_or(2));
  });
  constexpr std::array kTasks = {"label each sequence", "label each token",
                                 "fill in masked tokens"};
  note(fmt::format("to judge by the labels, {} is to {}", spec.model.name,
                   kTasks[static_cast<size_t>(head)]));
  return true;
}

// The user's loss says that the labels are no class numbers.
bool has_label_for_each_output(const DataOutline& data, const ModelChoice& choice) {
  return data.label_width > 0 && !data.labels_tokens &&
         (choice.loss == op::LossKind::squared_error ||
          (choice.loss == op::LossKind::binary_cross_entropy &&
           (data.label_width > 1 || data.classes <= 2)));
}

// The outputs that the data asks for, or 0 if it does not say.
int64_t outputs_for(const ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
                    StartingWeights weights) {
  const Model& model = spec.model;
  const bool is_new = !model.hub_config.empty() || is_of_any_size(model);
  if (data.kind == DataKind::shards) {
    if (choice.classes_from_data)
      throw bad_input(
          "the classes of TFRecords are not known before they are read; say how many there are "
          "with --num_classes=N");
    // ImageNet's shards number their classes from 1.
    return is_new && weights == StartingWeights::random ? 1001 : 0;
  }
  if (is_new && has_label_for_each_output(data, choice)) return data.label_width;
  const bool seem_measures =
      !choice.classes_from_data && is_of_any_size(model) && data.classes > kMostUsualClasses;
  if (data.labels_are_measures || seem_measures) return is_new && !data.labels_tokens ? 1 : 0;
  const bool stays_a_number =
      !is_new || (!choice.classes_from_data &&
                  (weights == StartingWeights::checkpoint ||
                   (weights == StartingWeights::foreign && data.labels_are_floats)));
  if (data.classes == 0 || (!spec.recipe.classifies() && stays_a_number)) return 0;
  return std::max<int64_t>(data.classes, 2);
}

bool has_unknown_names(const ModelSpec& spec, const DataOutline& data) {
  return std::ranges::any_of(data.class_names, [&](const std::string& name) {
    return !find_class(name, spec.recipe.classes.names);
  });
}

// The models of tf_cnn_benchmarks and mnist_mlp do, as long as those suffice.
bool keeps_its_outputs(const Model& model) {
  return can_be_rebuilt(model) && !model.zoo_options.value().classes;
}

bool lacks_room(const ModelSpec& spec, const DataOutline& data, int64_t wanted) {
  const int64_t unused = data.class_names.empty() ? 0 : spec.recipe.classes.first;
  return wanted > DataSpec::of(spec).heads[0].width - unused;
}

// Whether the data is for other classes than those that the weights have learnt.
bool is_other_task(const ModelSpec& spec, const DataOutline& data, StartingWeights weights,
                   int64_t wanted) {
  if (wanted == 1 || has_unknown_names(spec, data)) return true;
  // Numbers that reach most of a folder's named classes are those, with the last ones missing.
  const int64_t named = std::ssize(spec.recipe.classes.names);
  const bool are_its_numbers = data.class_names.empty() && named > 0 && 3 * wanted > 2 * named;
  return weights == StartingWeights::random ||
         (weights == StartingWeights::foreign && !are_its_numbers);
}

void set_outputs(ModelSpec& spec, int64_t outputs) {
  if (can_be_rebuilt(spec.model)) {
    rebuild_with(spec, [&](ZooOptions& options) { options.classes = outputs; });
  } else {
    resize_last_layer(spec.model, outputs);
  }
  spec.recipe.classes = {};
}

}  // namespace

StartingWeights weights_in(const Checkpoint* checkpoint) {
  return checkpoint == nullptr           ? StartingWeights::random
         : checkpoint->metadata("graph") ? StartingWeights::checkpoint
                                         : StartingWeights::foreign;
}

std::string model_for_data(const DataOutline& data) {
  constexpr int64_t kMnistPixels = 784;
  constexpr int64_t kLargestSmallImage = 64;
  if (data.kind == DataKind::tubs) return "donkey_linear";
  if (data.kind == DataKind::table) return "mlp";
  if (data.kind != DataKind::arrays) return "resnet18";
  if (data.holds_tokens) {
    const bool has_classes =
        data.classes > 0 && (!data.labels_tokens || data.classes <= kMostUsualClasses);
    return has_classes || data.labels_are_measures ? "bert_base" : "gpt2";
  }
  if (data.example.empty() ||
      (claimed_bytes(data.example, 1) == kMnistPixels && !data.labels_are_measures))
    return "mnist_mlp";
  if (!data.holds_images()) return "mlp";
  const auto [least, most] = std::minmax(data.example[0], data.example[1]);
  if (least < 8) return "mlp";
  return most <= kLargestSmallImage && !data.labels_are_measures ? "lenet" : "resnet18";
}

void fit_sequence_length(ModelSpec& spec, const DataOutline& data, const ModelChoice& choice) {
  if (!spec.model.takes_tokens() || !can_be_rebuilt(spec.model) || data.example.size() != 1 ||
      choice.options.sequence_length)
    return;
  rebuild_with(spec, [&](ZooOptions& options) { options.sequence_length = data.example[0]; });
}

bool fit_model_to_data(ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
                       StartingWeights weights, const Notify& note) {
  if (spec.model.is_imported) return fit_imported_model(spec, &data, {choice, weights, true, note});
  const bool is_untrained = weights == StartingWeights::random;
  if (data.kind == DataKind::table) {
    if (data.table && is_of_any_size(spec.model)) fit_table(spec, data, choice);
    return false;
  }
  if (data.holds_tokens && !spec.model.takes_tokens()) return false;
  bool is_reshaped = false;
  if (can_be_rebuilt(spec.model)) {
    fit_sequence_length(spec, data, choice);
    if (is_untrained && is_of_any_size(spec.model) && !data.example.empty())
      rebuild_with(spec,
                   [&](ZooOptions& options) { options.features = element_count(data.example); });
    is_reshaped =
        fit_text_head(spec, data, choice, note) ||
        (is_untrained && data.holds_images() && fit_images(spec, data.example, choice, note));
  }
  if (last_layer_of(spec.model).empty() || spec.recipe.preprocessing.takes_tubs) return false;

  const int64_t width = DataSpec::of(spec).heads[0].width;
  const int64_t wanted = choice.options.classes ? 0 : outputs_for(spec, data, choice, weights);
  const bool must_fit =
      choice.classes_from_data || is_reshaped || lacks_room(spec, data, wanted) ||
      (!keeps_its_outputs(spec.model) && is_other_task(spec, data, weights, wanted));
  const bool fits = wanted == width && spec.recipe.classes.first == 0;
  if (wanted == 0 || !must_fit || fits) {
    const bool has_other_names =
        !spec.recipe.classes.names.empty() && has_unknown_names(spec, data);
    return has_other_names || (is_reshaped && !is_untrained);
  }

  const bool is_unexpected =
      keeps_its_outputs(spec.model) || wanted == 1 || is_of_any_size(spec.model);
  set_outputs(spec, wanted);
  // Whole numbers in floats may well be amounts, and the more so the higher they go.
  const bool may_be_amounts = data.labels_are_floats && data.label_width == 1;
  if (is_untrained && is_unexpected && !choice.classes_from_data && !choice.loss)
    note(wanted == 1
             ? fmt::format("{} learns the labels as numbers, not as classes", spec.model.name)
             : fmt::format("{}{} has {} classes, to fit the data{}",
                           may_be_amounts && wanted > kMostNumberedClasses ? "warning: " : "",
                           spec.model.name, wanted,
                           may_be_amounts ? "; --num_classes=1 learns the labels as numbers" : ""));
  return true;
}

}  // namespace enginebench
