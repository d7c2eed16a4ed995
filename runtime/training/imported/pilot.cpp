#include "runtime/training/imported/pilot.h"

#include <fmt/ranges.h>

#include "models/zoo/donkey.h"
#include "runtime/data/data_spec.h"
#include "runtime/training/imported/import_source.h"

namespace enginebench {
namespace {

bool takes_frames(const Model& model) {
  const Shape input = model.input_shape();
  return model.input_names.size() == 1 && !model.takes_integers(0) && input.size() == 3 &&
         (input[2] == 3 || input[2] == 1);
}

// Empty if the outputs are not a pilot's.
std::vector<Objective> objectives_for(const Model& model, const ZooOptions& options) {
  std::vector<Shape> outputs(model.output_names.size());
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = without_axes_of_one(model.output_shape(i));
  if (outputs == std::vector<Shape>(2)) return donkey_linear({}).recipe.objectives;
  // Twice the mean of the two errors is their sum, as for two outputs.
  if (outputs == std::vector<Shape>(1, Shape{2})) return {{{op::LossKind::squared_error, 2}}};
  if (outputs.size() == 2 && model.output_shape(0) == Shape{15} &&
      model.output_shape(1) == Shape{20})
    return donkey_categorical({.throttle_range = options.throttle_range}).recipe.objectives;
  return {};
}

Error no_pilot(const Model& model) {
  std::vector<std::string> inputs(model.input_names.size());
  std::vector<std::string> outputs(model.output_names.size());
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = batch_of(model.given_input_shape(i));
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = batch_of(model.output_shape(i));
  return bad_input(
      "{} takes {} and gives {}, which does not suit a Donkey Car's tubs; export a model that "
      "takes one image of floats, and gives steering and throttle as two outputs of [n, 1], "
      "one of [n, 2], or two of [n, 15] and [n, 20]",
      model.name, fmt::join(inputs, " and "), fmt::join(outputs, " and "));
}

}  // namespace

void make_pilot(ModelSpec& spec, const ModelChoice& choice) {
  const Model& model = spec.model;
  Recipe& recipe = spec.recipe;
  const std::vector<Objective> objectives = objectives_for(model, choice.options);
  if (!takes_frames(model) || objectives.empty()) throw no_pilot(model);
  const op::LossKind loss = objectives[0].loss.kind;
  if (choice.loss.value_or(loss) != loss || choice.options.classes || choice.classes_from_data)
    throw bad_input("{} learns steering and throttle by {}; leave out --loss and --num_classes",
                    model.name, name_of(loss));
  if (choice.options.throttle_range && !objectives[0].bins)
    throw bad_input("{} has no bins for its throttle; leave out --throttle_range", model.name);

  Preprocessing& preprocessing = recipe.preprocessing;
  if (!preprocessing.takes_tubs || choice.options.throttle_range) recipe.objectives = objectives;
  if (preprocessing.takes_tubs) return;
  preprocessing.takes_tubs = true;
  preprocessing.resizing.reset();
  // A car only divides by 255. Weights that are known to need more keep it.
  if (model.import_source && model.import_source->guesses_preprocessing)
    preprocessing.channel_scaling.clear();
  recipe.classes = {};
  recipe = default_recipe(spec);
}

}  // namespace enginebench
