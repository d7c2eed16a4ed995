#pragma once

#include "backends/cpu/state.h"

namespace enginebench::cpu {

// A program with its memory.
class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Graph& graph, Target target, CpuState& state);

  std::span<std::byte> input(int index) override;
  void run(const StepInputs& step) override;
  std::span<const float> output(int index) override;
  double exchange_seconds() override { return plan().exchange_seconds(); }
  void start_profiling() override;
  std::vector<OpTiming> timings() const override { return mean_timings(program_.timings, runs_); }
  void start_tracing() override { timeline_.emplace(team_->threads()); }
  std::vector<TimelineSpan> timeline() const override;

  // Does all of run() but the stages, for those who test or time them by themselves.
  std::span<const Stage> prepare_stages(const StepInputs& step);

 private:
  void reserve(Buffer::Home home, Arena& arena, int64_t bytes);
  void bind(Buffer::Home home, const Arena& arena);
  Team::Plan& plan() { return profiling_plan_ ? *profiling_plan_ : plan_; }

  Graph graph_;
  Target target_;
  Program program_;
  std::shared_ptr<Team> team_;
  Team::Plan packing_plan_;
  Team::Plan plan_;
  std::optional<Team::Plan> profiling_plan_;
  std::optional<Timeline> timeline_;
  const CpuState& state_;
  int64_t writes_at_packing_ = -1;
  Arena& workspace_;
  Arena own_;
  const std::byte* bound_workspace_ = nullptr;
  std::vector<std::vector<float>> reordered_outputs_;
  int64_t runs_ = 0;
};

}  // namespace enginebench::cpu
