#include "models/fine_tuning.h"

#include <algorithm>

#include "core/graph/op_traits.h"
#include "models/endings.h"
#include "models/heads.h"

namespace enginebench {

std::vector<std::string> last_layer_of(const Model& model) {
  return find_last_layer(model).value_or(LastLayer{}).variables;
}

void resize_last_layer(Model& model, int64_t units) {
  change_head(model, {.units = units,
                      .classes_first = has_classes_first(model).value_or(false),
                      .keeps_activation = true});
}

void use_fine_tuning_defaults(ModelSpec& spec) {
  Recipe& recipe = spec.recipe;
  // A batch norm after each product makes a network bear far higher rates.
  const bool has_batch_norm = std::ranges::any_of(
      spec.model.graph.nodes(), [](const Node& node) { return is_one_of<op::BatchNorm>(node.op); });
  recipe.fine_tunes = true;
  recipe.optimizer = {.kind = OptimizerKind::adamw, .adam_epsilon = 1e-8F, .weight_decay = 0.01F};
  const bool takes_tokens = spec.model.takes_tokens();
  const double rate = has_batch_norm ? 1e-3 : takes_tokens ? 5e-5 : 1e-4;
  // A head alone has far to go, and can spoil nothing that was learnt.
  const double rate_of_head = has_batch_norm ? 1e-2 : takes_tokens ? 1e-3 : 3e-3;
  const auto trained_weights = std::ranges::count_if(
      spec.model.graph.variables(),
      [](const Variable& each) { return each.is_trained() && each.type.role == Role::weights; });
  recipe.learning_rate = LearningRate::with_cosine(trained_weights <= 2 ? rate_of_head : rate);
  recipe.stopping.epochs = takes_tokens ? 3 : 5;
  recipe.augmentations.least_area = 0.7;
  recipe.augmentations.crop = recipe.augmentations.mirror = true;
  recipe.batch_size = std::min<int64_t>(recipe.batch_size, 16);
}

}  // namespace enginebench
