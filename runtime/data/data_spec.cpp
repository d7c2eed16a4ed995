#include "runtime/data/data_spec.h"

namespace enginebench {

DataSpec DataSpec::of(const ModelSpec& spec) {
  const auto& [model, recipe] = spec;
  const Graph& graph = model.graph;
  DataSpec data{model.name, model.input_shape(), {}, recipe.preprocessing, recipe.classes};
  for (const Objective& objective : recipe.objectives) {
    const Shape& shape = graph.shape(graph.outputs()[data.heads.size()]);
    data.heads.push_back({objective, shape.back(), shape.size() > 2 ? shape[1] : 0});
  }
  for (size_t i = 0; model.takes_tokens() && i < model.input_names.size(); ++i)
    data.token_inputs.push_back({model.input_names[i], model.id_limit(i)});
  return data;
}

}  // namespace enginebench
