#include "core/training.h"

#include <fmt/core.h>

#include "core/gradients.h"

namespace enginebench {
namespace {

void add_update(Graph& graph, const Variable& parameter, Value gradient, Optimizer optimizer) {
  if (!parameter.decays) optimizer.weight_decay = 0;
  std::vector<Value> inputs{gradient, parameter.value};
  for (const OptimizerSlot& slot : slots_of(optimizer)) {
    inputs.push_back(graph.add_variable({fmt::format("optimizer.{}.{}", parameter.name, slot.name),
                                         parameter.type, Initializer::constant(slot.initial),
                                         Variable::Kind::optimizer_state}));
  }
  graph.add_node(parameter.name, op::Update{optimizer}, inputs);
}

}  // namespace

Value add_training_step(Graph& graph, Value loss, const Optimizer& optimizer) {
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
  if (optimizer.weight_decay != 0) {
    const Value term = graph.apply("weight_decay", op::L2Penalty{optimizer.weight_decay}, decaying);
    total = graph.apply("weight_decay", op::Add{}, {loss, term});
  }

  const Value one = graph.apply("loss", op::Constant{1}, {});
  const std::vector<Value> gradients = add_gradients(graph, loss, one, values);
  for (size_t i = 0; i < parameters.size(); ++i) {
    add_update(graph, parameters[i], gradients[i], optimizer);
  }
  return total;
}

}  // namespace enginebench
