#include "backends/cpu/executable.h"

#include <utility>

#include "backends/cpu/threads/placement.h"
#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {

CpuExecutable::CpuExecutable(const Graph& graph, Target target, CpuState& state)
    : graph_(for_lowering(graph, target)),
      target_(std::move(target)),
      program_(lower(graph_, target_)),
      team_(state.team()),
      packing_plan_(*team_, program_.packing_stages, Overlap::independent_stages),
      plan_(*team_, program_.stages, Overlap::independent_stages),
      state_(state),
      workspace_(state.workspace()) {
  for (const auto& prepare : program_.preparations) prepare();
  reserve(Buffer::Home::workspace, workspace_, program_.workspace_bytes);
  reserve(Buffer::Home::executable, own_, program_.executable_bytes);
  bind(Buffer::Home::executable, own_);
  for (const Variable& variable : graph.variables())
    program_.buffers[variable.value].data = state.storage(variable);
}

std::span<std::byte> CpuExecutable::input(int index) {
  const Buffer& buffer = program_.buffers[graph_.inputs().at(index)];
  return {buffer.data, static_cast<size_t>(buffer.block.bytes)};
}

std::span<const Stage> CpuExecutable::prepare_stages(const StepInputs& step) {
  // Compiling a larger executable moves the workspace.
  if (bound_workspace_ != workspace_.data()) {
    bind(Buffer::Home::workspace, workspace_);
    for (Buffer& buffer : program_.buffers) buffer.data = buffer.address();
    bound_workspace_ = workspace_.data();
  }
  if (std::exchange(writes_at_packing_, state_.writes()) != state_.writes())
    packing_plan_.run(step);
  return program_.stages;
}

void CpuExecutable::run(const StepInputs& step) {
  prepare_stages(step);
  ++runs_;
  plan().run(step, profiling_plan_ ? program_.timings : std::span<OpTiming>{},
             timeline_ ? &*timeline_ : nullptr);
}

std::span<const float> CpuExecutable::output(int index) {
  const TensorType& type = graph_.type(graph_.outputs().at(index));
  const float* values = program_.outputs[index]->floats();
  if (type.role == Role::data) return {values, static_cast<size_t>(type.elements())};
  reordered_outputs_.resize(graph_.outputs().size());
  std::vector<float>& reordered = reordered_outputs_[index];
  reordered.resize(type.elements());
  to_host_order(target_.kernels, type, values, reordered.data());
  return reordered;
}

// Stages that overlap have no time of their own.
void CpuExecutable::start_profiling() {
  if (!profiling_plan_) profiling_plan_.emplace(*team_, program_.stages, Overlap::none);
  runs_ = 0;
  for (OpTiming& timing : program_.timings) timing.seconds = 0;
}

std::vector<TimelineSpan> CpuExecutable::timeline() const {
  std::vector<TimelineSpan> spans;
  for (int thread = 0; timeline_ && thread < timeline_->threads(); ++thread) {
    for (const auto& [stage, start, end] : timeline_->spans_of(thread)) {
      spans.push_back({program_.timings[stage->node], thread, start});
      spans.back().work.seconds = end - start;
    }
  }
  return spans;
}

void CpuExecutable::reserve(Buffer::Home home, Arena& arena, int64_t bytes) {
  if (!arena.reserve(bytes)) return;
  std::vector<Range> tensors;
  for (const Buffer& buffer : program_.buffers) {
    if (buffer.home == home) tensors.push_back({buffer.offset, buffer.block.bytes});
  }
  touch_first(arena.data(), std::move(tensors), target_.pinned_cores);
}

void CpuExecutable::bind(Buffer::Home home, const Arena& arena) {
  for (Buffer& buffer : program_.buffers) {
    if (buffer.home == home) buffer.data = arena.data() + buffer.offset;
  }
}

}  // namespace enginebench::cpu
