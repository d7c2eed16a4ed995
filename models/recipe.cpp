#include "models/recipe.h"

#include <algorithm>

#include "core/error.h"

namespace enginebench {
namespace {

void require_of(const Model& model, bool holds, std::string_view rule) {
  if (!holds) throw bad_input("{} needs {}", model.name, rule);
}

void check_inputs(const Model& model) {
  require_of(model, !model.input_names.empty(), "an input");
  const Shape first = model.input_shape();
  require_of(model, first.size() == 1 || (first.size() == 3 && !model.takes_tokens()),
             "a row of values, tokens or an image as its input");
  for (size_t i = 1; i < model.input_names.size(); ++i) {
    const Graph& graph = model.graph;
    require_of(
        model,
        model.takes_tokens() && graph.type(graph.inputs()[i]) == graph.type(graph.inputs()[0]),
        "one input, or several that each have a whole number for each token");
  }
}

void check_outputs(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  require_of(model,
             !recipe.objectives.empty() && recipe.objectives.size() == model.output_names.size(),
             "a loss for each output");
  // Shapes that fit each other for one example need not do so for two.
  Graph pair;
  const std::vector<Value> outputs = instantiate(model, pair, add_inputs(model, pair, 2), false);
  const bool of_tokens =
      model.takes_tokens() && model.labels_tokens() && outputs.size() == 1 && recipe.classifies();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Objective& objective = recipe.objectives[i];
    const int64_t width = model.output_width(i);
    const int64_t tokens = model.input_shape()[0];
    require_of(
        model,
        pair.shape(outputs[i]) == (of_tokens ? Shape{2, tokens, width / tokens} : Shape{2, width}),
        "a row of values for each example, or of classes for each token, as its output");
    require_of(model, objective.classifies() == recipe.classifies(),
               "one kind of loss for all outputs");
    require_of(model, objective.loss.weight > 0, "losses with a weight above 0");
    require_of(model, !objective.bins || objective.bins->width > 0, "bins with a width");
    require_of(model, !objective.scaling || objective.scaling->deviation > 0,
               "a target with a scale above 0");
    require_of(model, of_tokens || !objective.predicts_next,
               "an output for each token to predict the next");
  }
  require_of(
      model,
      recipe.classes.first <= 1 && (recipe.classes.names.empty() ||
                                    recipe.classes.first + std::ssize(recipe.classes.names) <=
                                        pair.shape(outputs[0]).back()),
      "an output for each class that has a name");
}

void check_preprocessing(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  const Preprocessing& preprocessing = recipe.preprocessing;
  const Shape input = model.input_shape();
  require_of(model,
             !preprocessing.takes_tubs ||
                 (input.size() == 3 && input[2] == 3 && model.output_names.size() == 2 &&
                  (recipe.classifies() || model.total_output_width() == 2)),
             "colour images, steering and throttle to learn from tubs");
  const std::vector<Scaling>& channels = preprocessing.channel_scaling;
  require_of(
      model,
      channels.empty() || (input.size() == 3 && std::ssize(channels) == input[2] &&
                           std::ranges::min(channels, {}, &Scaling::deviation).deviation > 0),
      "a mean and a deviation above 0 for each channel");
  const double crop_share = preprocessing.resizing.value_or(Resizing{}).crop_share;
  const double least_area = recipe.augmentations.least_area;
  require_of(model, crop_share >= 0.1 && crop_share <= 1 && least_area >= 0.01 && least_area <= 1,
             "crops that keep some of a photo, and no more than all");
  require_of(model,
             !preprocessing.table ||
                 (input == Shape{preprocessing.table->width()} && !model.takes_tokens()),
             "an input for each number and category of its table");
  if (const auto& crop = preprocessing.crop) {
    if (!preprocessing.takes_tubs)
      throw bad_input("{} is no Donkey Car model; leave out --crop", model.name);
    if (crop->top + crop->bottom >= input[0] || crop->left + crop->right >= input[1])
      throw bad_input("--crop leaves nothing of an image of {}x{}; crop less", input[0], input[1]);
  }
}

}  // namespace

void check_spec(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  check_inputs(model);
  check_outputs(spec);
  require_of(model,
             recipe.batch_size >= 1 && recipe.dataset_size >= 1 && recipe.validation_split >= 0 &&
                 recipe.validation_split < 1,
             "examples to train on in each batch");
  if (recipe.label_smoothing != 0 &&
      !(recipe.classifies() && recipe.label_smoothing > 0 && recipe.label_smoothing < 1))
    throw bad_input("{} has no classes to smooth by that share; leave out --label_smoothing",
                    model.name);
  check_preprocessing(spec);
}

}  // namespace enginebench
