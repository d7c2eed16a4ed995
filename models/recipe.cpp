#include "models/recipe.h"

#include "core/error.h"

namespace enginebench {

void check_spec(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  const auto require = [&name = model.name](bool holds, std::string_view rule) {
    if (!holds) throw bad_input("{} needs {}", name, rule);
  };
  require(model.input_names.size() == 1, "one input, as the data has one");
  require(!recipe.objectives.empty() && recipe.objectives.size() == model.output_names.size(),
          "a loss for each output");
  const Shape input = model.input_shape();
  require(input.size() == 1 || input.size() == 3, "a row of values or an image as its input");

  // Shapes that fit each other for one example need not do so for two.
  Graph pair;
  Shape batch = input;
  batch.insert(batch.begin(), 2);
  const std::vector<Value> outputs = instantiate(model, pair, {pair.add_input({batch})}, false);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Objective& objective = recipe.objectives[i];
    require(pair.shape(outputs[i]) == Shape{2, model.output_width(i)},
            "a row of values for each example as its output");
    require(objective.classifies() == recipe.classifies(), "one kind of loss for all outputs");
    require(objective.loss.weight > 0, "losses with a weight above 0");
    require(!objective.bins || objective.bins->width > 0, "bins with a width");
  }
  require(recipe.classes.first <= 1 &&
              (recipe.classes.names.empty() ||
               recipe.classes.first + std::ssize(recipe.classes.names) <= model.output_width(0)),
          "an output for each class that has a name");
  require(recipe.batch_size >= 1 && recipe.dataset_size >= 1 && recipe.validation_split >= 0 &&
              recipe.validation_split < 1,
          "examples to train on in each batch");

  const Preprocessing& preprocessing = recipe.preprocessing;
  require(!preprocessing.takes_tubs || (input.size() == 3 && input[2] == 3 && outputs.size() == 2 &&
                                        (recipe.classifies() || model.total_output_width() == 2)),
          "colour images, steering and throttle to learn from tubs");
  if (const auto& crop = preprocessing.crop) {
    if (!preprocessing.takes_tubs)
      throw bad_input("{} is no Donkey Car model; leave out --crop", model.name);
    if (crop->top + crop->bottom >= input[0] || crop->left + crop->right >= input[1])
      throw bad_input("--crop leaves nothing of an image of {}x{}; crop less", input[0], input[1]);
  }
}

}  // namespace enginebench
