#include <memory>

#include "backends/cpu/ops/lowerings.h"
#include "core/graph/sparse_map.h"

namespace enginebench::cpu {
namespace {

void add_sparse_map_stage(NodeLowering& node, const std::shared_ptr<const SparseMap>& map) {
  const int64_t positions = map->positions();
  const int64_t terms = std::ssize(map->sources);
  node.count_table_bytes(4 * (positions + 2 * terms));
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* y = node.out(0);
  const int64_t row_cost = std::max(map->inner, kLineFloats / INT64_C(2)) * (terms / positions + 1);
  node.add_range_stage(map->outer * positions, row_cost, [=](Range range, const Task&) {
    for (int64_t row = range.first; row < range.end();) {
      const int64_t first = row % positions;
      const int64_t count = std::min(positions - first, range.end() - row);
      kernels->matrix.gather({x->floats() + row / positions * map->extent * map->inner, map->inner,
                              &map->starts[first], map->sources.data(), map->weights.data(), count},
                             y->floats() + row * map->inner);
      row += count;
    }
  });
}

}  // namespace

void lower(const op::Gather& op, NodeLowering& node) {
  add_sparse_map_stage(node, std::make_shared<SparseMap>(op, node.in_shape(0)));
}

void lower(const op::GatherGrad& op, NodeLowering& node) {
  add_sparse_map_stage(node, std::make_shared<SparseMap>(op, node.in_shape(0)));
}

}  // namespace enginebench::cpu
