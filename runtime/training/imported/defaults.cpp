#include "runtime/training/imported/defaults.h"

#include <algorithm>

#include "core/graph/cost.h"
#include "core/graph/op_traits.h"
#include "models/zoo/donkey.h"
#include "models/zoo/mlp.h"

namespace enginebench {
namespace {

// A small network takes no harm from a high rate, and has little to learn with a low one.
constexpr int64_t kLeastParametersToFineTune = 1'000'000;

// Frameworks start the scales of norms at 1, and most biases at 0.
bool looks_untrained(const Model& model) {
  int64_t vectors = 0;
  int64_t uniform = 0;
  for (const Variable& variable : model.graph.variables()) {
    if (variable.kind != Variable::Kind::parameter || !variable.initializer.given ||
        variable.type.shape.size() != 1 || variable.type.elements() < 2)
      continue;
    const std::vector<float> values = variable.initializer.given();
    ++vectors;
    uniform += std::ranges::count(values, values[0]) == std::ssize(values) ? 1 : 0;
  }
  return 3 * uniform > vectors;
}

}  // namespace

Recipe recipe_for_imported(const Model& model) {
  const int64_t work = multiply_accumulates(model.graph);
  const bool has_attention = std::ranges::any_of(
      model.graph.nodes(), [](const Node& node) { return is_one_of<op::Attention>(node.op); });
  return {.batch_size = work < 500'000'000     ? 32
                        : work < 2'000'000'000 ? 16
                                               : 8,
          .augmentations = {.least_area = 0.35, .crop = false, .mirror = false},
          .optimizer = {.kind = OptimizerKind::adamw, .adam_epsilon = 1e-8F, .weight_decay = 0.01F},
          .learning_rate = LearningRate::with_cosine(has_attention ? 3e-4 : 1e-3),
          .reports_weight_decay = false};
}

Recipe recipe_for_imported_pilot(const Model& model) {
  const ModelSpec donkeys = donkey_linear({});
  Recipe recipe = donkeys.recipe;
  recipe.reports_weight_decay = false;
  // Donkey's batch may not fit a much larger network.
  if (multiply_accumulates(model.graph) > 2 * multiply_accumulates(donkeys.model.graph))
    recipe.batch_size = recipe_for_imported(model).batch_size;
  return recipe;
}

void show_whole_photos(Preprocessing& preprocessing) {
  if (auto& resizing = preprocessing.resizing) resizing = {resizing->interpolation, 1, false};
}

void use_table_defaults(Recipe& recipe) {
  const Recipe usual = mlp({}).recipe;
  recipe.optimizer = usual.optimizer;
  recipe.learning_rate = usual.learning_rate;
  recipe.stopping = usual.stopping;
}

bool suits_fine_tuning(const Model& model, bool is_known_to_be_trained) {
  return parameter_count(model.graph.variables()) >= kLeastParametersToFineTune &&
         (is_known_to_be_trained || !looks_untrained(model));
}

}  // namespace enginebench
