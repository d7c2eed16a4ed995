#include "backends/cpu/arena.h"
#include "backends/cpu/ops/lowerings.h"
#include "core/group.h"

namespace enginebench::cpu {

void lower(const op::Exchange& op, NodeLowering& node) {
  std::vector<const Buffer*> buffers;
  std::vector<size_t> sizes;
  for (size_t i = 0; i < node.input_count(); ++i) {
    buffers.push_back(node.in(i));
    sizes.push_back(element_count(node.in_shape(i)));
  }
  node.name_kernel("group");
  node.add_exchange_stage([=](Group& group) {
    for_each_stretch(
        buffers.size(), kAlignment / 4,
        [&](size_t i) { return std::span(buffers[i]->floats(), sizes[i]); },
        [&](std::span<float> values) { group.start(op.kind, values, op.owner); });
    group.advance();
  });
}

void lower(const op::AwaitExchanges& /*op*/, NodeLowering& node) {
  node.name_kernel("group");
  node.add_exchange_stage([](Group& group) { group.finish(); });
}

}  // namespace enginebench::cpu
