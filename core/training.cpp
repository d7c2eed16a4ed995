#include "core/training.h"

#include <fmt/core.h>

#include <utility>

#include "core/gradients.h"

namespace enginebench {
namespace {

void add_update(Graph& graph, const Variable& parameter, Value gradient, Optimizer optimizer,
                std::optional<Value> unscale) {
  if (!parameter.decays) optimizer.weight_decay = 0;
  std::vector<Value> inputs{gradient, parameter.value};
  for (const OptimizerSlot& slot : slots_of(optimizer)) {
    inputs.push_back(graph.add_variable({fmt::format("optimizer.{}.{}", parameter.name, slot.name),
                                         parameter.type, Initializer::constant(slot.initial),
                                         Variable::Kind::optimizer_state}));
  }
  if (unscale) inputs.push_back(*unscale);
  graph.add_node(parameter.name, op::Update{optimizer, unscale.has_value()}, inputs);
}

Value add_counter(Graph& graph, const char* name, float initial) {
  return graph.add_variable(
      {name, {}, Initializer::constant(initial), Variable::Kind::optimizer_state});
}

// What each gradient has to be multiplied by, if anything.
std::optional<Value> add_unscaling(Graph& graph, const LossScaling& scaling, Value scale,
                                   std::vector<Value> gradients) {
  if (scaling.dynamic) {
    gradients.insert(gradients.begin(), {scale, add_counter(graph, "optimizer.clean_steps", 0)});
    return graph.apply("loss_scale", op::AdjustLossScale{scaling.growth_interval}, gradients);
  }
  if (scaling.scale == 1) return std::nullopt;
  return graph.apply("loss_scale", op::Constant{1 / scaling.scale}, {});
}

}  // namespace

Value add_training_step(Graph& graph, Value loss, const Optimizer& optimizer,
                        const LossScaling& scaling, SlicePlace place) {
  std::vector<Variable> parameters;
  std::vector<Value> values;
  std::vector<Value> decaying;
  for (const Variable& variable : graph.variables()) {
    if (variable.kind != Variable::Kind::parameter) continue;
    parameters.push_back(variable);
    values.push_back(variable.value);
    if (variable.decays) decaying.push_back(variable.value);
  }

  // The term is only reported here: its gradient is part of each update, which saves a pass.
  Value total = loss;
  if (optimizer.weight_decay != 0 && place.is_last) {
    const Value term = graph.apply("weight_decay", op::L2Penalty{optimizer.weight_decay}, decaying);
    total = graph.apply("weight_decay", op::Add{}, {loss, term});
  }

  const Value scale = scaling.dynamic ? add_counter(graph, kLossScaleVariable, scaling.scale)
                                      : graph.apply("loss", op::Constant{scaling.scale}, {});
  std::vector<Value> gradients = add_gradients(graph, loss, scale, values);
  for (size_t i = 0; i < parameters.size() && place != SlicePlace{}; ++i) {
    const Variable& parameter = parameters[i];
    const Value sum = graph.add_variable(
        {"gradient_sum." + parameter.name, parameter.type, {}, Variable::Kind::gradient_sum});
    graph.add_node(parameter.name, op::Accumulate{place.is_first},
                   {std::exchange(gradients[i], sum), sum});
  }
  if (!place.is_last) return total;
  const std::optional<Value> unscale = add_unscaling(graph, scaling, scale, gradients);
  for (size_t i = 0; i < parameters.size(); ++i) {
    add_update(graph, parameters[i], gradients[i], optimizer, unscale);
  }
  return total;
}

}  // namespace enginebench
