#include "backends/cuda/ops/lowering.h"

#include <algorithm>

#include "backends/cuda/ops/lowerings.h"
#include "core/graph/cost.h"
#include "core/graph/op_traits.h"
#include "core/passes/element_types.h"

namespace enginebench::cuda {

Program lower(const Graph& graph, const StateLayout& layout, Precision precision,
              const GpuOptions& options) {
  return Lowering(graph, layout, precision, options).lower_all();
}

Lowering::Lowering(Graph graph, const StateLayout& layout, Precision precision,
                   const GpuOptions& options)
    : graph_(std::move(graph)),
      precision_(precision),
      options_(options),
      held_(graph_.value_count()),
      narrow_copies_(graph_.value_count()),
      step_values_(table(sizeof(StepValues))),
      divergence_(program_.in_state(DType::f32, StateLayout::kDivergenceOffset, 1)),
      arrivals_(table(sizeof(unsigned))) {
  program_.begin_stage({"step", "start_step", ""});
  add_inputs_and_variables(layout);
}

void Lowering::add_inputs_and_variables(const StateLayout& layout) {
  for (const Value input : graph_.inputs()) program_.inputs.push_back(make(input, Place::own));
  const DType narrow = activation_type(precision_);
  for (const Variable& variable : graph_.variables()) {
    const StateLayout::Offsets& offsets = layout.offsets[layout.table.find(variable)];
    const auto in_state = [&](DType element, int64_t offset) {
      Tensor tensor =
          program_.in_state(element, offset, variable.type.elements() + zeros_after(variable));
      tensor.zeros_at_end = zeros_after(variable);
      return tensor;
    };
    held_[variable.value] = in_state(DType::f32, offsets.master);
    if (offsets.narrow) narrow_copies_[variable.value] = in_state(narrow, *offsets.narrow);
  }
}

Program Lowering::lower_all() && {
  add_start();
  program_.outputs.resize(graph_.outputs().size());
  add_nodes();
  write_outputs(graph_.outputs(), true);
  program_.plan();
  return std::move(program_);
}

void Lowering::add_start() {
  const std::vector<Value>& values = graph_.inputs();
  const int64_t batch = program_.batch =
      values.empty() || graph_.shape(values[0]).empty() ? 0 : graph_.shape(values[0])[0];
  std::vector<int64_t> row_bytes;
  row_bytes.reserve(values.size());
  for (const Value input : values)
    row_bytes.push_back(graph_.type(input).bytes() / std::max<int64_t>(batch, 1));
  const int64_t count = std::ssize(values);
  program_.step_values = allocate(Place::host, DType::u8, sizeof(StepValues));
  program_.row_sources = allocate(Place::host, DType::u8,
                                  std::max<int64_t>(count * batch, 1) * int64_t{sizeof(void*)});
  add_kernel("start_step", [=, on_device = step_values_,
                            listed = table((count + 1) * int64_t{sizeof(StartStep::Input)}),
                            cleared = allocate(Place::cleared, DType::u8, 1)](const Binding& b) {
    std::vector<StartStep::Input> inputs(count);
    for (int64_t i = 0; i < count; ++i) inputs[i] = {b.at(b.program.inputs[i]), row_bytes[i]};
    b.upload(listed, inputs);
    return StartStep{b.at<StepValues>(b.program.step_values),
                     b.at<StepValues>(on_device),
                     b.at<StartStep::Input>(listed),
                     count,
                     batch,
                     b.at<const void*>(b.program.row_sources),
                     b.at(cleared),
                     b.program.bytes(Place::cleared)};
  });
  // Constants take no work in a run, and are then there for whoever runs early.
  for (const Node& node : graph_.nodes()) {
    if (!is_one_of<op::Constant>(node.op)) continue;
    add_node(node);
    absorb(node);
  }
}

// Outputs leave the workspace as soon as they are made, so that a trace keeps no tensor longer.
void Lowering::write_outputs(const std::vector<Value>& values, bool is_end) {
  for (size_t i = 0; i < graph_.outputs().size(); ++i) {
    const Value output = graph_.outputs()[i];
    if (!program_.outputs[i].is_absent() || std::ranges::count(values, output) == 0) continue;
    if (!is_end && (!is_held(output) || program_.place(held_[output]) == Place::own)) continue;
    if (program_.place(held_[output]) == Place::host) {
      program_.outputs[i] = held_[output];
      continue;
    }
    program_.begin_stage({"step", "write_output", ""});
    run_aside(output);
    const int64_t count = graph_.type(output).elements();
    program_.outputs[i] = allocate(Place::host, DType::f32, count);
    add_cast(held(output, Place::own), program_.outputs[i], count);
  }
}

// Updates wait, to share a launch, until the end, an exchange, or a node that reads what one of
// them changes.
void Lowering::add_nodes() {
  std::vector<const Node*> updates;
  std::vector<bool> awaits_update(graph_.value_count());
  const auto add_updates = [&] {
    if (updates.empty()) return;
    const bool on_host = options_.update_on_host != nullptr;
    program_.begin_stage({"optimizer", on_host ? "update on the host" : "update", ""});
    program_.join();
    (on_host ? lower_updates_on_host : lower_updates)(std::exchange(updates, {}), *this);
    awaits_update.assign(awaits_update.size(), false);
  };
  for (const Node& node : graph_.nodes()) {
    if (is_one_of<op::Exchange>(node.op) ||
        std::ranges::any_of(node.inputs, [&](Value input) { return awaits_update[input]; }))
      add_updates();
    if (const auto* update = std::get_if<op::Update>(&node.op)) {
      updates.push_back(&node);
      for (size_t i = 1; i < node.inputs.size() - (update->scaled ? 1 : 0); ++i)
        awaits_update[node.inputs[i]] = true;
      continue;
    }
    program_.begin_stage(timing_of(graph_, node, ""));
    if (!absorbed_.contains(&node)) add_node(node);
    lowers_plainly_ = true;
    for (const Node* other : std::exchange(bypassed_, {})) add_node(*other);
    lowers_plainly_ = false;
    write_outputs(node.outputs, false);
  }
  add_updates();
}

void Lowering::add_node(const Node& node) {
  node_ = &node;
  std::visit(
      [&]<typename Op>(const Op& op) {
        if constexpr (!std::is_same_v<Op, op::Update>) lower(op, *this);
      },
      node.op);
}

void Lowering::bypass(const Node& other) {
  if (std::ranges::count(graph_.outputs(), other.outputs[0]) > 0) bypassed_.push_back(&other);
}

void Lowering::run_aside(std::optional<Value> follows) {
  if (follows && !program_.is_made_aside(held_[*follows])) return;
  // One product at a time, or the memory of all would be kept.
  if (!follows) program_.join();
  program_.run_aside();
}

Columns Lowering::columns(Value value) const {
  const Shape& shape = graph_.shape(value);
  const int64_t channels = shape.empty() ? 1 : shape.back();
  return {graph_.type(value).dtype, element_count(shape) / channels, channels};
}

Tensor Lowering::keep(Tensor tensor) {
  program_.use(tensor);
  return tensor;
}

Tensor Lowering::held(Value value, Place of_copy) {
  const Tensor tensor = with_gaps(value);
  if (tensor.gap == 0) return tensor;
  const Columns shape = columns(value);
  const Tensor packed = allocate(of_copy, shape.element, shape.rows * shape.channels);
  add_kernel("copy_rows", [=](const Binding& b) {
    const int64_t row = shape.channels * size_of(shape.element);
    return CopyRows{b.at(tensor), row + tensor.gap * size_of(shape.element),
                    b.at(packed), row,
                    shape.rows,   row};
  });
  return packed;
}

void Lowering::refresh_narrow_copies() {
  program_.begin_stage({"replicas", "narrow_weights", ""});
  for (const Value parameter : std::exchange(stale_, {})) {
    if (is_16_bit(precision_))
      add_cast(held(parameter), narrow_copy(parameter), graph_.type(parameter).elements());
  }
}

// What only a trace needs stays out of the workspace.
Tensor Lowering::allocate(Place place, DType element, int64_t count) {
  return program_.allocate(lowers_plainly_ && place == Place::workspace ? Place::own : place,
                           element, count);
}

Tensor Lowering::scratch(int64_t bytes, DType element) {
  const Tensor tensor = allocate(Place::workspace, element, ceil_div(bytes, size_of(element)));
  program_.set_sample(tensor, {.is_needed = false});
  return tensor;
}

Tensor Lowering::make(Value value, Place place) {
  return held_[value] = allocate(place, graph_.type(value).dtype, graph_.type(value).elements());
}

Tensor Lowering::make_padded(Value value, int64_t gap, int64_t zeros_at_end) {
  const Columns shape = columns(value);
  held_[value] =
      allocate(Place::workspace, shape.element, shape.rows * (shape.channels + gap) + zeros_at_end);
  held_[value].gap = gap;
  return held_[value];
}

Unbound<GridSum> Lowering::grid_sum() {
  return [partials = scratch(GridSum::kMostBlocks * sizeof(float)),
          arrivals = arrivals_](const Binding& b) {
    return GridSum{b.floats(partials), b.at<unsigned>(arrivals)};
  };
}

Unbound<ColumnScratch> Lowering::column_scratch(const Columns& shape) {
  return [partials = scratch(ColumnScratch::partial_bytes(shape)),
          arrivals = table(ColumnScratch::arrival_bytes(shape))](const Binding& b) {
    return ColumnScratch{b.floats(partials), b.at<unsigned>(arrivals)};
  };
}

Part cast_part(Tensor from, Tensor to, int64_t count) {
  return kernel_part("cast", [=](const Binding& b) {
    return Cast{b.at(from), from.element, b.at(to), to.element, count};
  });
}

}  // namespace enginebench::cuda
