#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_stages.h"

namespace enginebench::cpu {

void lower(const op::Concat& /*op*/, NodeLowering& node) {
  node.name_kernel("in place");
  int64_t first = 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    const Shape& part = node.in_shape(i);
    if (!node.in(i)->is_view()) {
      node.name_kernel("copy");
      add_copy_stage(node, pixel_count(part), part.back(), node.in(i), 0, node.out(0), first);
    }
    first += part.back();
  }
}

void lower(const op::Slice& op, NodeLowering& node) {
  node.name_kernel(node.out(0)->is_view() ? "in place" : "copy");
  if (node.out(0)->is_view()) return;
  add_copy_stage(node, pixel_count(node.in_shape(0)), op.count, node.in(0), op.first, node.out(0),
                 0);
}

}  // namespace enginebench::cpu
