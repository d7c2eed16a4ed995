#include "runtime/training/session.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "core/graph/cost.h"
#include "core/passes/fusion.h"
#include "core/training/training_step.h"
#include "runtime/host/resources.h"

namespace enginebench {
namespace {

void save_state_like_its_weights(std::vector<Variable>& variables) {
  for (const Variable& weights : variables) {
    if (!weights.is_weight() || !weights.is_saved_transposed) continue;
    const std::string prefix = fmt::format("optimizer.{}.", weights.name);
    for (Variable& state : variables)
      state.is_saved_transposed |= state.name.starts_with(prefix) && state.type == weights.type;
  }
}

}  // namespace

std::vector<float> initial_values(const Variable& variable, uint64_t seed) {
  if (variable.initializer.given) return variable.initializer.given();
  std::vector<float> values(variable.type.elements());
  variable.initializer.fill(values, seed, variable.name);
  return values;
}

Session::Session(const Backend& backend, ModelSpec spec, const SessionPlan& plan)
    : backend_(&backend),
      spec_(std::move(spec)),
      replication_(plan.replication),
      main_kind_(plan.kinds(batch()).front()),
      memory_(require_memory(backend, spec_, plan)),
      replicas_(plan.group) {
  Graph graph = build_step(spec_, main_kind_, replication_).graph;
  variables_ = graph.variables();
  save_state_like_its_weights(variables_);
  if (!trains()) inference_.emplace(std::move(graph));
  state_ = backend.create_state(inference_ ? inference_->graph().variables() : variables_);

  const ReadVariable initial = [seed = recipe().seed](const Variable& variable) {
    return initial_values(variable, seed);
  };
  // Zeros are there already, and take no memory until a step needs it.
  for (const Variable& variable : variables_) {
    if (!variable.is_weight() && variable.initializer.scale != 0)
      state_->write(variable.name, initial(variable));
  }
  set_weights(plan.weights ? plan.weights : initial);
}

std::vector<float> Session::read(const Variable& variable) const {
  if (inference_) return unfolded_(variable);
  std::vector<float> values(variable.type.elements());
  state_->read(variable.name, values);
  return values;
}

void Session::set_weights(const ReadVariable& source) {
  // The graph for inference calls them all constants.
  const ReadVariable as_in_model = [&](const Variable& variable) {
    return source(*std::ranges::find(variables_, variable.name, &Variable::name));
  };
  for (const Variable& variable : inference_ ? inference_->graph().variables() : variables_) {
    if (variable.is_weight())
      state_->write(variable.name,
                    inference_ ? inference_->values_of(variable, as_in_model) : source(variable));
  }
  if (inference_) unfolded_ = source;
  return_freed_memory();
}

void Session::set_optimizer_state(const ReadVariable& source) {
  for (const Variable& variable : variables_) {
    if (variable.kind == Variable::Kind::optimizer_state)
      state_->write(variable.name, source(variable));
  }
  return_freed_memory();
}

const CompiledStep& Session::step(const StepKind& kind) const {
  if (const auto known = steps_.find(kind); known != steps_.end()) return known->second;
  StepGraph step = build_step(spec_, kind, replication_);
  const int64_t flops = 2 * multiply_accumulates(step.graph) / kind.batch;
  if (inference_) step.graph = InferenceGraph(std::move(step.graph)).graph();
  auto executable = backend_->compile(optimize(std::move(step.graph), *backend_), *state_);
  return steps_[kind] = {std::move(executable), step.loss_output, step.prediction_outputs, flops,
                         kind.place.is_last};
}

void Session::compile(const std::vector<StepKind>& kinds) {
  std::erase_if(steps_, [&](const auto& entry) {
    const StepKind& kind = entry.first;
    return kind.mode == kinds.front().mode && kind.batch != batch() &&
           std::ranges::count(kinds, kind) == 0;
  });
  const size_t before = steps_.size();
  for (const StepKind& kind : kinds) step(kind);
  if (steps_.size() > before) return_freed_memory();
}

double Session::learning_rate(int64_t step) const {
  return recipe().learning_rate.at(step, global_batch(), recipe().dataset_size, steps_planned_);
}

void Session::start_training(const CompiledStep& step, int64_t first_example,
                             int64_t counted_labels) {
  step.executable->run({static_cast<float>(learning_rate(steps_trained_)), steps_trained_,
                        recipe().seed, first_example, replicas_.group(), counted_labels});
  if (step.ends_batch) ++steps_trained_;
}

void Session::share_variables(Variable::Kind kind) const {
  Group* group = replicas_.group();
  for (const Variable& variable : variables_) {
    if (group == nullptr || variable.kind != kind) continue;
    std::vector<float> values(variable.type.elements());
    if (variable.owner == group->rank()) state_->read(variable.name, values);
    group->start(Collective::broadcast, values, variable.owner);
    group->finish();
    if (variable.owner != group->rank()) state_->write(variable.name, values);
  }
}

float Session::finish_training(const CompiledStep& step, int later_runs) {
  loss_of_slices_ += step.loss(later_runs);
  if (!step.ends_batch) return 0;
  const Replicas::Losses losses =
      replicas_.end_step(std::exchange(loss_of_slices_, 0), step.executable->exchange_seconds());
  if (std::isfinite(losses.sum)) return replication_.exchanges() ? losses.sum : losses.of_first;
  const bool may_overflow = recipe().loss_scaling.scale > 1 && !recipe().loss_scaling.dynamic;
  throw Error(ExitCode::diverged,
              fmt::format("the loss stopped being finite at step {}; try {}an --init_learning_rate "
                          "below {:.3g}, or scale the data to about 1",
                          steps_trained_ - later_runs,
                          may_overflow ? "--fp16_enable_auto_loss_scale, " : "",
                          learning_rate(steps_trained_ - later_runs - 1)));
}

float Session::loss_scale() const {
  float scale = recipe().loss_scaling.scale;
  if (recipe().loss_scaling.dynamic) state_->read(kLossScaleVariable, {&scale, 1});
  return scale;
}

}  // namespace enginebench
