#include "core/training/training_step.h"

#include <fmt/format.h>

#include <span>
#include <utility>

#include "core/error.h"
#include "core/graph/layers.h"
#include "core/training/buckets.h"
#include "core/training/gradients.h"

namespace enginebench {
namespace {

// Every replica gets the optimizer's state as variables, so that any can save it.
void add_update(Graph& graph, const Variable& parameter, Value gradient, Optimizer optimizer,
                std::optional<Value> unscale, int owner, bool is_applied_here) {
  if (!parameter.decays) optimizer.weight_decay = 0;
  std::vector<Value> inputs{gradient, parameter.value};
  for (const OptimizerSlot& slot : slots_of(optimizer)) {
    inputs.push_back(
        graph.add_variable({.name = fmt::format("optimizer.{}.{}", parameter.name, slot.name),
                            .type = parameter.type,
                            .initializer = Initializer::constant(slot.initial),
                            .kind = Variable::Kind::optimizer_state,
                            .owner = owner,
                            .is_saved_transposed = parameter.is_saved_transposed}));
  }
  if (unscale) inputs.push_back(*unscale);
  if (is_applied_here)
    graph.add_node(parameter.name, op::Update{optimizer, unscale.has_value()}, inputs);
}

void add_exchanges(Graph& graph, Collective kind, const std::vector<Bucket>& buckets,
                   const std::vector<Value>& variables) {
  for (const Bucket& bucket : buckets) {
    const auto part = std::span(variables).subspan(bucket.first, bucket.end - bucket.first);
    graph.add_node("replicas", op::Exchange{kind, bucket.owner}, {part.begin(), part.end()});
  }
  graph.add_node("replicas", op::AwaitExchanges{}, variables);
}

// The sum of a scalar over the replicas.
Value add_global_sum(Graph& graph, const std::string& name, Value part) {
  const Value sum =
      graph.add_variable({"gradient_sum." + name, {}, {}, Variable::Kind::gradient_sum});
  graph.add_node(name, op::Accumulate{true}, {part, sum});
  add_exchanges(graph, Collective::all_reduce, {{0, 1, 0}}, {sum});
  return sum;
}

// Zero, unless some replica has a gradient that is not finite: a parameter server sees the sums of
// its own buckets alone.
Value add_overflow_vote(Graph& graph, const std::vector<Value>& gradients) {
  return add_global_sum(graph, "overflow", graph.apply("loss_scale", op::L2Penalty{0}, gradients));
}

// The sum of the squares of the whole batch's gradients.
Value add_squared_norm(Graph& graph, const std::vector<Value>& gradients,
                       const std::vector<Bucket>& buckets, const Replication& replication) {
  if (replication.mode != Replication::Mode::parameter_server)
    return graph.apply("clip", op::L2Penalty{2}, gradients);
  std::vector<Value> own;
  for (const Bucket& bucket : buckets) {
    for (size_t i = bucket.first; i < bucket.end && bucket.owner == replication.rank; ++i)
      own.push_back(gradients[i]);
  }
  return add_global_sum(graph, "clip",
                        own.empty() ? graph.apply("clip", op::Constant{0}, {})
                                    : graph.apply("clip", op::L2Penalty{2}, own));
}

// The factor that undoes the loss scale, and then brings the gradients' norm down to `most`.
Value add_clipping(Graph& graph, float most, Value squared_norm, std::optional<Value> unscale) {
  const auto constant = [&](float value) { return graph.apply("clip", op::Constant{value}, {}); };
  const auto apply = [&](Function function, std::vector<Value> operands) {
    return elementwise(graph, "clip", function, std::move(operands));
  };
  const Value one = constant(1);
  const Value factor = unscale.value_or(one);
  const Value norm = apply("multiply", {apply("sqrt", {squared_norm}), factor});
  const Value share = apply("divide", {constant(most), apply("add", {norm, constant(1e-6F)})});
  // ReLU's gradient is a selection: after an overflow the factor is 0, and has to stay that.
  return graph.apply("clip", op::Elementwise{"relu", 0, Formula::gradient_of_a},
                     {apply("multiply", {apply("minimum", {share, one}), factor}), factor});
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
                        const LossScaling& scaling, SlicePlace place,
                        const Replication& replication) {
  std::vector<Variable> parameters;
  std::vector<Value> values;
  std::vector<Value> decaying;
  for (const Variable& variable : graph.variables()) {
    if (!variable.is_trained()) continue;
    parameters.push_back(variable);
    values.push_back(variable.value);
    if (variable.decays) decaying.push_back(variable.value);
  }

  if (parameters.empty())
    throw bad_input("the model has no parameter that is not frozen, so there is nothing to train");

  // The term is only reported here: its gradient is part of each update, which saves a pass.
  Value total = loss;
  if (optimizer.decay_in_gradient() != 0 && !decaying.empty() && place.is_last &&
      (replication.rank == 0 || !replication.exchanges())) {
    const Value term = graph.apply("weight_decay", op::L2Penalty{optimizer.weight_decay}, decaying);
    total = elementwise(graph, "weight_decay", "add", {loss, term});
  }

  const Value scale = scaling.dynamic ? add_counter(graph, kLossScaleVariable, scaling.scale)
                                      : graph.apply("loss", op::Constant{scaling.scale}, {});
  std::vector<Value> gradients = add_gradients(graph, loss, scale, values);
  for (size_t i = 0; i < parameters.size() && (place != SlicePlace{} || replication.exchanges());
       ++i) {
    const Variable& parameter = parameters[i];
    const Value sum = graph.add_variable(
        {"gradient_sum." + parameter.name, parameter.type, {}, Variable::Kind::gradient_sum});
    graph.add_node(parameter.name, op::Accumulate{place.is_first},
                   {std::exchange(gradients[i], sum), sum});
  }
  if (!place.is_last) return total;

  const bool has_servers = replication.mode == Replication::Mode::parameter_server;
  const std::vector<Bucket> buckets = make_buckets(parameters, replication);
  if (replication.exchanges())
    add_exchanges(graph, has_servers ? Collective::reduce : Collective::all_reduce, buckets,
                  gradients);
  std::optional<Value> unscale = add_unscaling(
      graph, scaling, scale,
      has_servers && scaling.dynamic ? std::vector{add_overflow_vote(graph, gradients)}
                                     : gradients);
  if (optimizer.max_gradient_norm > 0)
    unscale = add_clipping(graph, optimizer.max_gradient_norm,
                           add_squared_norm(graph, gradients, buckets, replication), unscale);
  for (auto bucket = buckets.rbegin(); bucket != buckets.rend(); ++bucket) {
    for (size_t i = bucket->first; i < bucket->end; ++i) {
      add_update(graph, parameters[i], gradients[i], optimizer, unscale,
                 has_servers ? bucket->owner : 0,
                 !has_servers || bucket->owner == replication.rank);
    }
  }
  if (has_servers) add_exchanges(graph, Collective::broadcast, buckets, values);
  return total;
}

}  // namespace enginebench
