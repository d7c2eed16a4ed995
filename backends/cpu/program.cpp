#include "backends/cpu/program.h"

#include <utility>

#include "backends/cpu/buffer_places.h"
#include "backends/cpu/on_demand.h"
#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_stages.h"
#include "backends/cpu/recomputation.h"
#include "backends/cpu/storage_types.h"
#include "backends/cpu/views.h"
#include "core/graph/cost.h"
#include "core/graph/op_traits.h"
#include "core/group.h"

namespace enginebench::cpu {
namespace {

void add_value_buffers(const Graph& graph, Program& program) {
  program.buffers.resize(graph.value_count());
  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    const auto now = static_cast<int64_t>(index);
    for (const Value input : node.inputs) program.buffers[input].block.last_step = now;
    for (const Value output : node.outputs) {
      program.buffers[output].block = {graph.type(output).bytes(), now, now};
    }
  }
  for (const Value input : graph.inputs())
    program.buffers[input] = {Buffer::Home::executable, {graph.type(input).bytes()}};
  for (Value value = 0; value < std::ssize(program.buffers); ++value) {
    program.buffers[value].pixel_stride =
        graph.type(value).elements() / pixel_count(graph.shape(value));
    program.buffers[value].dtype = graph.type(value).dtype;
  }
  // The state chooses where variables lie. These offsets only show that they lie apart.
  int64_t offset = 0;
  for (const Variable& variable : graph.variables()) {
    Buffer& buffer = program.buffers[variable.value];
    buffer.home = Buffer::Home::state;
    buffer.is_constant = variable.kind == Variable::Kind::constant;
    buffer.block.bytes = variable.type.bytes();
    buffer.offset = std::exchange(offset, offset + buffer.block.bytes);
  }
}

// An output that later nodes read keeps its place in the workspace, and is copied out. So a traced
// step has the views, overwritten inputs and memory plan of a plain one. The copy of bf16 is fp32.
void add_output_buffers(const Graph& graph, Program& program) {
  for (const Value output : graph.outputs()) {
    Buffer* buffer = &program.buffers[output];
    if (buffer->home == Buffer::Home::workspace) {
      if (buffer->block.last_step > buffer->block.first_step || buffer->is_bf16())
        buffer = &program.buffers.emplace_back(*buffer);
      buffer->home = Buffer::Home::executable;
      if (buffer->is_bf16()) buffer->dtype = DType::f32;
      buffer->block = {graph.type(output).elements() * size_of(buffer->dtype)};
    }
    program.outputs.push_back(buffer);
  }
}

void add_output_copies(const Graph& graph, const Node& node, const Program& program,
                       NodeLowering& lowering) {
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const Value value = graph.outputs()[i];
    const Buffer* copy = program.outputs[i];
    if (!node.makes(value) || copy == &program.buffers[value]) continue;
    const Shape& shape = graph.shape(value);
    const Buffer* from = &program.buffers[value];
    lowering.also_write(copy);
    add_copy_stage(lowering,
                   {lowering.kernels(), from, Strides::of(shape, shape, from->pixel_stride)},
                   element_count(shape), copy);
  }
}

}  // namespace

Graph for_lowering(const Graph& graph, const Target& target) {
  return with_storage_types(with_recomputation(graph, target), target);
}

Program lower(const Graph& graph, const Target& target) {
  Program program;
  add_value_buffers(graph, program);
  add_output_buffers(graph, program);
  make_views(graph, program);
  choose_on_demand(graph, target, program);
  for (const Node& node : graph.nodes())
    program.timings.push_back(timing_of(graph, node, std::string(name_of(target.own_isa))));
  bool is_exchanging = false;
  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    NodeLowering lowering(graph, index, target, program);
    if (index == program.lowered_nodes) {
      ++program.lowered_nodes;
      std::visit([&](const auto& op) { lower(op, lowering); }, node.op);
    }
    add_output_copies(graph, node, program, lowering);
    // Exchanges move on between the products, so that no thread of their own takes a core's time.
    is_exchanging = is_one_of<op::Exchange>(node.op) ||
                    (is_exchanging && !is_one_of<op::AwaitExchanges>(node.op));
    if (is_exchanging && program.timings[index].flops > 0 && !node.outputs.empty()) {
      lowering.add_exchange_stage([](Group& group) { group.advance(); });
      lowering.touches_only({lowering.out(0)}, {});
    }
  }
  place_buffers(program, target.threads);
  return program;
}

}  // namespace enginebench::cpu
