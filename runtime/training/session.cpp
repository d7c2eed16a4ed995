#include "runtime/training/session.h"

#include <malloc.h>

#include <utility>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.h"
#include "core/graph/cost.h"
#include "core/passes/fusion.h"
#include "core/training/training_step.h"

namespace enginebench {
namespace {

// Thread stacks, code that has yet to be paged in, and arenas rounded up to huge pages.
constexpr int64_t kOverheadBytes = int64_t{8} << 20;

// What any backend needs for the hungriest node.
int64_t least_memory(const Graph& graph) {
  int64_t most = 0;
  for (const Node& node : graph.nodes()) {
    std::set<Value> values(node.inputs.begin(), node.inputs.end());
    values.insert(node.outputs.begin(), node.outputs.end());
    int64_t bytes = 0;
    for (const Value value : values) bytes += graph.type(value).bytes();
    most = std::max(most, bytes);
  }
  return most;
}

// A variable passes through a copy on the host, on its way to or from the device.
struct Staging {
  explicit Staging(const std::vector<Variable>& variables) {
    int64_t written = 0;
    for (const Variable& variable : variables) {
      written += variable.type.bytes();
      largest = std::max(largest, variable.type.bytes());
      if (variable.initializer.scale == 0) continue;
      peak_while_initialising = std::max(peak_while_initialising, written + variable.type.bytes());
    }
  }

  int64_t largest = 0;
  int64_t peak_while_initialising = 0;  // memory is taken only as it is written
};

// Only a lower bound, if that is far above `room`.
MemoryNeed device_need(const Backend& backend, const Model& model, const SessionPlan& plan,
                       int64_t batch, int64_t room) {
  const std::vector<StepKind> kinds = plan.kinds(batch);
  MemoryNeed total;
  for (const StepKind& kind : std::set(kinds.begin(), kinds.end())) {
    // So that the search for a batch that fits can start from one whose tensors cannot be
    // addressed.
    const double input_bytes =
        static_cast<double>(kind.batch) * static_cast<double>(element_count(model.input_shape));
    if (input_bytes > 0x1p44)
      return {.workspace = static_cast<int64_t>(std::min(input_bytes, 0x1p61))};
    const Graph graph = fuse(build_step(model, kind).graph, backend);
    // A backend's libraries need not be asked about absurd sizes.
    const int64_t least = least_memory(graph);
    if (least / 8 > std::max(room, kOverheadBytes)) return {.workspace = least};
    const MemoryNeed need = backend.memory_need(graph);
    total.state = std::max(total.state, need.state);
    total.workspace = std::max(total.workspace, need.workspace);
    total.executable += need.executable;
    total.staging += need.staging;
  }
  return total;
}

int64_t host_memory(const MemoryNeed& need, const Model& model, const SessionPlan& plan,
                    bool on_gpu) {
  const Staging staging(build_step(model, plan.kinds(1).front()).graph.variables());
  // Replicas also touch the buffers through which they exchange.
  const int64_t beside = kOverheadBytes * (plan.group != nullptr ? 2 : 1) + plan.other_bytes;
  // A GPU takes its copy in another order.
  if (on_gpu) return beside + need.staging + 2 * staging.largest;
  return beside + need.executable +
         std::max({need.state + need.workspace +
                       (plan.saves || plan.group != nullptr ? staging.largest : 0),
                   need.state + (plan.loads ? staging.largest : 0),
                   staging.peak_while_initialising});
}

}  // namespace

Session::Session(const Backend& backend, Model model, const SessionPlan& plan)
    : model_(std::move(model)),
      batch_(plan.batch),
      seed_(plan.seed),
      main_kind_(plan.kinds(batch_).front()),
      replicas_(plan.group) {
  const std::optional<GpuInfo> gpu = backend.describe().gpu;
  if (gpu) {
    gpu_memory_ = require_gpu_batch(*gpu, model_.name, batch_, [&](int64_t batch, int64_t room) {
      const MemoryNeed need = device_need(backend, model_, plan, batch, room);
      return need.state + need.workspace + need.executable;
    });
  }
  expected_peak_memory_ =
      plan.budget.require_batch(model_.name, batch_, [&](int64_t batch, int64_t room) {
        const MemoryNeed need =
            device_need(backend, model_, plan, batch, gpu ? gpu->memory_bytes : room);
        return host_memory(need, model_, plan, gpu.has_value());
      });

  for (const StepKind& kind : plan.kinds(batch_)) compile(backend, kind);

  for (const Variable& variable : variables_) {
    if (variable.initializer.scale == 0) continue;
    std::vector<float> values(variable.type.elements());
    variable.initializer.fill(values, seed_, variable.name);
    state_->write(variable.name, values);
  }
#ifdef __GLIBC__
  malloc_trim(0);  // the heap would keep those copies, beyond what was predicted
#endif
}

void Session::compile(const Backend& backend, const StepKind& kind) {
  if (steps_.contains(kind)) return;
  StepGraph step = build_step(model_, kind);
  if (!state_) {
    variables_ = step.graph.variables();
    state_ = backend.create_state(variables_);
  }
  const int64_t flops = 2 * multiply_accumulates(step.graph) / kind.batch;
  steps_[kind] = {backend.compile(fuse(std::move(step.graph), backend), *state_), step.loss_output,
                  step.prediction_outputs, flops, kind.place.is_last};
}

void Session::prepare(const Backend& backend, const std::vector<StepKind>& kinds) {
  std::erase_if(steps_, [&](const auto& entry) {
    const StepKind& kind = entry.first;
    return kind.mode == kinds.front().mode && kind.batch != batch_ &&
           std::ranges::count(kinds, kind) == 0;
  });
  for (const StepKind& kind : kinds) compile(backend, kind);
}

bool Session::fits(const Backend& backend, const Model& model, const SessionPlan& plan) {
  const std::optional<GpuInfo> gpu = backend.describe().gpu;
  const int64_t room = plan.budget.sure_room();
  const MemoryNeed need =
      device_need(backend, model, plan, plan.batch, gpu ? gpu->usable_bytes : room);
  return host_memory(need, model, plan, gpu.has_value()) <= room &&
         (!gpu || need.state + need.workspace + need.executable <= gpu->usable_bytes);
}

double Session::learning_rate(int64_t step) const {
  return model_.learning_rate.at(step, global_batch(), model_.dataset_size);
}

void Session::start_training(const CompiledStep& step, int64_t first_example) {
  step.executable->run({static_cast<float>(learning_rate(steps_trained_)), steps_trained_, seed_,
                        first_example, replicas_.group()});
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

float Session::finish_training(const CompiledStep& step) {
  loss_of_slices_ += step.loss();
  if (!step.ends_batch) return 0;
  const Replicas::Losses losses =
      replicas_.end_step(std::exchange(loss_of_slices_, 0), step.executable->exchange_seconds());
  if (std::isfinite(losses.sum))
    return model_.replication.exchanges() ? losses.sum : losses.of_first;
  const bool may_overflow = model_.loss_scaling.scale > 1 && !model_.loss_scaling.dynamic;
  throw Error(ExitCode::diverged,
              fmt::format("the loss stopped being finite at step {}; try {}an --init_learning_rate "
                          "below {:.3g}, or scale the data to about 1",
                          steps_trained_, may_overflow ? "--fp16_enable_auto_loss_scale, " : "",
                          learning_rate(steps_trained_ - 1)));
}

float Session::loss_scale() const {
  float scale = model_.loss_scaling.scale;
  if (model_.loss_scaling.dynamic) state_->read(kLossScaleVariable, {&scale, 1});
  return scale;
}

}  // namespace enginebench
