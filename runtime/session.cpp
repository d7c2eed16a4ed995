#include "runtime/session.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/cost.h"
#include "core/error.h"
#include "core/fusion.h"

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

int64_t memory_for(const Backend& backend, const Model& model, const SessionPlan& plan,
                   int64_t batch, int64_t room) {
  const std::vector<StepKind> kinds = plan.kinds(batch);
  MemoryNeed total;
  for (const StepKind& kind : std::set(kinds.begin(), kinds.end())) {
    // So that the search for a batch that fits can start from one whose tensors cannot be
    // addressed.
    const double input_bytes =
        static_cast<double>(kind.batch) * static_cast<double>(element_count(model.input_shape));
    if (input_bytes > 0x1p44) return static_cast<int64_t>(std::min(input_bytes, 0x1p61));
    const Graph graph = fuse(build_step(model, kind).graph, backend);
    // A backend's libraries need not be asked about absurd sizes.
    const int64_t least = least_memory(graph);
    if (least / 8 > std::max(room, kOverheadBytes)) return least;
    const MemoryNeed need = backend.memory_need(graph);
    total.state = std::max(total.state, need.state);
    total.workspace = std::max(total.workspace, need.workspace);
    total.executable += need.executable;
  }
  const Staging staging(build_step(model, kinds.front()).graph.variables());
  return kOverheadBytes + total.executable +
         std::max({total.state + total.workspace + (plan.saves ? staging.largest : 0),
                   total.state + (plan.loads ? staging.largest : 0),
                   staging.peak_while_initialising});
}

}  // namespace

Session::Session(const Backend& backend, Model model, const SessionPlan& plan)
    : model_(std::move(model)),
      batch_(plan.batch),
      seed_(plan.seed),
      main_kind_(plan.kinds(batch_).front()) {
  expected_peak_memory_ = plan.budget.require_batch(
      model_.name, batch_,
      [&](int64_t batch, int64_t room) { return memory_for(backend, model_, plan, batch, room); });

  for (const StepKind& kind : plan.kinds(batch_)) {
    if (steps_.contains(kind)) continue;
    StepGraph step = build_step(model_, kind);
    if (!state_) {
      variables_ = step.graph.variables();
      state_ = backend.create_state(variables_);
    }
    const int64_t flops = 2 * multiply_accumulates(step.graph) / kind.batch;
    steps_[kind] = {backend.compile(fuse(std::move(step.graph), backend), *state_),
                    step.loss_output, step.prediction_outputs, flops};
  }

  for (const Variable& variable : variables_) {
    if (variable.initializer.scale == 0) continue;
    std::vector<float> values(variable.type.elements());
    variable.initializer.fill(values, seed_, variable.name);
    state_->write(variable.name, values);
  }
}

float Session::train(const CompiledStep& step) {
  const double rate = model_.learning_rate.at(steps_trained_, batch_, model_.dataset_size);
  step.executable->run({static_cast<float>(rate), steps_trained_, seed_});
  ++steps_trained_;
  const float loss = step.loss();
  if (std::isfinite(loss)) return loss;
  throw Error(ExitCode::diverged,
              fmt::format("the loss stopped being finite at step {}; try an --init_learning_rate "
                          "below {:.3g}, or scale the data to about 1",
                          steps_trained_, rate));
}

}  // namespace enginebench
