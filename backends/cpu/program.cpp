#include "backends/cpu/program.h"

#include "backends/cpu/arena.h"
#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/views.h"
#include "core/cost.h"
#include "core/group.h"
#include "core/op_traits.h"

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
  for (const auto* values : {&graph.inputs(), &graph.outputs()}) {
    for (const Value value : *values) {
      program.buffers[value] = {Buffer::Home::executable, {graph.type(value).bytes()}};
    }
  }
  for (Value value = 0; value < std::ssize(program.buffers); ++value) {
    program.buffers[value].pixel_step =
        graph.type(value).elements() / pixel_count(graph.shape(value));
  }
  for (const Variable& variable : graph.variables()) {
    program.buffers[variable.value].home = Buffer::Home::state;
  }
}

int64_t place(Program& program, Buffer::Home home) {
  std::vector<Buffer*> buffers;
  std::vector<MemoryBlock> blocks;
  for (Buffer& buffer : program.buffers) {
    if (buffer.home != home || buffer.block.bytes == 0) continue;
    buffers.push_back(&buffer);
    blocks.push_back(buffer.block);
  }
  const MemoryPlan plan = plan_memory(blocks, kAlignment);
  for (size_t i = 0; i < buffers.size(); ++i) buffers[i]->offset = plan.offsets[i];
  return plan.bytes;
}

}  // namespace

Program lower(const Graph& graph, const Target& target) {
  Program program;
  add_value_buffers(graph, program);
  make_views(graph, program);
  bool is_exchanging = false;
  for (size_t index = 0; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    program.timings.push_back({node.name, describe(node.op), std::string(name_of(target.isa)),
                               2 * multiply_accumulates(graph, node)});
    NodeLowering lowering(graph, index, target, program);
    std::visit([&](const auto& op) { lower(op, lowering); }, node.op);
    // Exchanges move on between the products, so that no thread of their own takes a core's time.
    is_exchanging = is_one_of<op::Exchange>(node.op) ||
                    (is_exchanging && !is_one_of<op::AwaitExchanges>(node.op));
    if (is_exchanging && program.timings.back().flops > 0)
      lowering.add_exchange_step([](Group& group) { group.advance(); });
  }
  program.workspace_bytes = place(program, Buffer::Home::workspace);
  program.executable_bytes = place(program, Buffer::Home::executable);
  return program;
}

}  // namespace enginebench::cpu
