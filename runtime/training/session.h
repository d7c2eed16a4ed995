#pragma once

#include <map>
#include <memory>

#include "core/backend.h"
#include "models/step_graph.h"
#include "runtime/host/memory_budget.h"
#include "runtime/replicas/replicas.h"

namespace enginebench {

struct CompiledStep {
  std::unique_ptr<Executable> executable;
  std::optional<int> loss_output;
  std::vector<int> prediction_outputs;
  int64_t flops_per_example = 0;
  bool ends_batch = true;

  // Waits for the step. 0 for a step without a loss.
  float loss() const { return loss_output ? executable->output(*loss_output)[0] : 0; }
};

struct SessionPlan {
  int64_t batch = 0;
  // Every kind of step that a run with that batch would take. The first uses all variables.
  std::function<std::vector<StepKind>(int64_t batch)> kinds;
  uint64_t seed = 0;
  MemoryBudget budget;
  bool saves = false;
  bool loads = false;
  int64_t other_bytes = 0;  // what else the run will take of the host's memory
  Group* group = nullptr;
};

// A model's variables on a device, and the compiled steps that share them.
class Session {
 public:
  // Checks that the plan fits in memory, and only then takes any. The variables are initialised.
  Session(const Backend& backend, Model model, const SessionPlan& plan);

  static bool fits(const Backend& backend, const Model& model, const SessionPlan& plan);

  const Model& model() const { return model_; }
  // Of this replica, and of all together.
  int64_t batch() const { return batch_; }
  int64_t global_batch() const { return batch_ * replicas_.size(); }
  Replicas& replicas() { return replicas_; }
  const Replicas& replicas() const { return replicas_; }
  // Gives all replicas the owner's value of each variable of that kind.
  void share_variables(Variable::Kind kind) const;
  uint64_t seed() const { return seed_; }
  int64_t steps_trained() const { return steps_trained_; }
  void set_steps_trained(int64_t steps) { steps_trained_ = steps; }
  int64_t expected_peak_memory() const { return expected_peak_memory_; }
  void expect_more_memory(int64_t bytes) { expected_peak_memory_ += bytes; }
  // What the plan takes on a GPU, apart from data and the libraries' own; 0 without one.
  int64_t gpu_memory() const { return gpu_memory_; }
  const std::vector<Variable>& variables() const { return variables_; }
  State& state() const { return *state_; }

  const CompiledStep& step(const StepKind& kind) const { return steps_.at(kind); }
  // For data that the plan did not know: compiles these steps of one mode, none larger than the
  // plan's, and drops that mode's other short batches.
  void prepare(const Backend& backend, const std::vector<StepKind>& kinds);
  // The first of the plan.
  const CompiledStep& main_step() const { return step(main_kind_); }
  // Starts a training step on its inputs. Those of the next can be set while it runs.
  // A slice of a batch says where in it it starts.
  void start_training(const CompiledStep& step, int64_t first_example = 0);
  // Waits for that step. Returns the loss of the whole global batch at its last slice, and 0
  // before.
  // Throws if that is not finite.
  float finish_training(const CompiledStep& step);
  // The scale that the next step would use.
  float loss_scale() const;

 private:
  void compile(const Backend& backend, const StepKind& kind);
  double learning_rate(int64_t step) const;
  Model model_;
  int64_t batch_;
  uint64_t seed_;
  StepKind main_kind_;
  Replicas replicas_;
  float loss_of_slices_ = 0;
  int64_t steps_trained_ = 0;
  int64_t expected_peak_memory_ = 0;
  int64_t gpu_memory_ = 0;
  std::vector<Variable> variables_;
  std::unique_ptr<State> state_;
  std::map<StepKind, CompiledStep> steps_;
};

}  // namespace enginebench
