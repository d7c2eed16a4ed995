#include "models/recipe.h"

#include <algorithm>
#include <utility>

#include "core/error.h"
#include "models/endings.h"

namespace enginebench {
namespace {

void require_of(const Model& model, bool holds, std::string_view rule) {
  if (!holds) throw bad_input("{} needs {}", model.name, rule);
}

void check_inputs(const Model& model) {
  require_of(model, !model.input_names.empty(), "an input");
  const Shape first = model.input_shape();
  require_of(model, !model.takes_channels_first || (first.size() == 3 && !model.takes_integers(0)),
             "an image as its input to have channels first");
  if (model.is_imported) return;
  require_of(model, first.size() == 1 || (first.size() == 3 && !model.takes_integers(0)),
             "a row of values, tokens or an image as its input");
  for (size_t i = 1; i < model.input_names.size(); ++i) {
    const Graph& graph = model.graph;
    require_of(
        model,
        model.takes_tokens() && graph.type(graph.inputs()[i]) == graph.type(graph.inputs()[0]),
        "one input, or several that each have a whole number for each token");
  }
}

// A loss is taken before a last softmax or sigmoid, which therefore has to be that loss's own.
void check_final_activation(const Model& model, size_t output, const Objective& objective) {
  const FinalActivation activation = final_activation(model.graph, model.graph.outputs()[output]);
  if (!model.is_imported || !is_over_classes(activation)) return;
  if (objective.is_binary() || (objective.classifies() && output == 0 &&
                                has_classes_first(model) != objective.classes_first))
    throw bad_input(
        "{} ends in a {}{}, which {} cannot score; choose another --loss, or export the model "
        "without it",
        model.name, name_of(activation),
        objective.is_binary() ? "" : " over other axes than its classes",
        name_of(objective.loss.kind));
}

void check_objective(const ModelSpec& spec, size_t output) {
  const auto& [model, recipe] = spec;
  const Objective& objective = recipe.objectives[output];
  if (!objective.is_scored)
    return require_of(model, model.is_imported && !objective.classifies() && !objective.is_binary(),
                      "a loss for each output");
  const Objective& before = recipe.objectives[output == 0 ? 0 : output - 1];
  const bool has_positions = rows_of(spec, output).positions > 0;
  const Shape shape = model.output_shape(output);
  const bool of_tokens = has_positions && model.takes_tokens() && shape.size() == 2 &&
                         shape[0] == model.input_shape()[0] && !objective.classes_first;
  require_of(model, model.is_imported || shape.size() == 1 || of_tokens,
             "a row of values for each example, or of classes for each token, as its output");
  require_of(model,
             before.is_scored && objective.loss.kind == before.loss.kind &&
                 (output == 0 || !(has_positions || labels_positions(spec))),
             "one kind of loss for all outputs");
  require_of(model, !objective.classes_first || objective.classifies(),
             "classes to have them first");
  require_of(model, objective.loss.weight > 0, "losses with a weight above 0");
  require_of(model, !objective.bins || objective.bins->width > 0, "bins with a width");
  require_of(model, !objective.scaling || objective.scaling->deviation > 0,
             "a target with a scale above 0");
  require_of(model, of_tokens || !objective.predicts_next,
             "an output for each token to predict the next");
  check_final_activation(model, output, objective);
}

void check_outputs(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  require_of(model,
             !recipe.objectives.empty() && recipe.objectives.size() == model.output_names.size(),
             "a loss for each output");
  // Shapes that fit each other for one example need not do so for two.
  Graph pair;
  const std::vector<Value> outputs = instantiate(model, pair, add_inputs(model, pair, 2), false);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape shape = model.graph.shape(model.graph.outputs()[i]);
    require_of(model,
               !shape.empty() && std::exchange(shape[0], 2) == 1 && pair.shape(outputs[i]) == shape,
               "a row of values for each example, or of classes for each token, as its output");
    check_objective(spec, i);
  }
  require_of(
      model,
      recipe.classes.first <= 1 && (recipe.classes.names.empty() ||
                                    recipe.classes.first + std::ssize(recipe.classes.names) <=
                                        class_count(recipe.objectives[0], rows_of(spec, 0).width)),
      "an output for each class that has a name");
}

void check_preprocessing(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  const Preprocessing& preprocessing = recipe.preprocessing;
  const Shape input = model.input_shape();
  require_of(model,
             !preprocessing.takes_tubs || (input.size() == 3 && (input[2] == 3 || input[2] == 1) &&
                                           recipe.objectives.back().is_scored &&
                                           (recipe.classifies() ? model.output_names.size() == 2
                                                                : model.total_output_width() == 2)),
             "images, steering and throttle to learn from tubs");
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
             !preprocessing.table || (input == Shape{preprocessing.table->width()} &&
                                      !model.takes_integers(0) && model.input_names.size() == 1),
             "an input for each number and category of its table");
  if (const auto& crop = preprocessing.crop) {
    if (!preprocessing.takes_tubs)
      throw bad_input("{} is no Donkey Car model; leave out --crop", model.name);
    if (crop->top + crop->bottom >= input[0] || crop->left + crop->right >= input[1])
      throw bad_input("--crop leaves nothing of an image of {}x{}; crop less", input[0], input[1]);
  }
  if (const auto& shape = preprocessing.trapeze) {
    if (!preprocessing.takes_tubs)
      throw bad_input("{} is no Donkey Car model; leave out --trapeze", model.name);
    if (shape->top >= std::min(shape->bottom, input[0]) || shape->upper_left > shape->upper_right ||
        shape->lower_left > shape->lower_right ||
        std::min(shape->upper_left, shape->lower_left) >= input[1] ||
        std::max({shape->upper_right, shape->lower_right, shape->bottom}) > kLargestImageSide)
      throw bad_input(
          "the trapeze is inside out, or outside an image of {}x{}; give --trapeze the columns of "
          "its corners from the left, and its rows from the top",
          input[0], input[1]);
  }
}

}  // namespace

OutputRows rows_of(const ModelSpec& spec, size_t output) {
  const Objective& objective = spec.recipe.objectives.at(output);
  const Shape shape = spec.model.output_shape(output);
  const int64_t values = element_count(shape);
  if (!objective.classifies() || shape.size() < 2) return {values};
  const int64_t classes = objective.classes_first ? shape.front() : shape.back();
  return {classes, values > classes || spec.model.takes_tokens() ? values / classes : 0};
}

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
