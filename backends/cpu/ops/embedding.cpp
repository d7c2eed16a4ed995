// A table is stored as a dense layer's weights, which it may also be. So a row's values lie one
// panel's width apart.

#include <algorithm>

#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

// Calls visit(column, its place in the table).
template <typename Visit>
void for_each_in_row(const Panels& panels, int64_t width, int64_t id, Visit visit) {
  const auto [start, stride] = panels.column(id, width);
  for (int64_t column = 0; column < width; ++column) visit(column, start + column * stride);
}

}  // namespace

void lower(const op::Embedding& /*op*/, NodeLowering& node) {
  const int64_t width = node.in_shape(1)[1];
  const Panels panels(*node.kernels(), node.in_shape(1)[0]);
  const Buffer* ids = node.in(0);
  const Buffer* table = node.in(1);
  const Buffer* y = node.out(0);
  node.add_range_stage(
      element_count(node.in_shape(0)), width * kLineFloats, [=](Range range, const Task&) {
        for (int64_t token = range.first; token < range.end(); ++token) {
          const int64_t id = ids->as<int32_t>()[token];
          float* row = y->pixel(token);
          if (id < 0 || id >= panels.columns) {
            std::fill_n(row, width, 0.0F);
            continue;
          }
          for_each_in_row(panels, width, id,
                          [&](int64_t column, int64_t at) { row[column] = table->floats()[at]; });
        }
      });
}

// Each task owns some panels, and adds their tokens in order.
void lower(const op::EmbeddingGrad& op, NodeLowering& node) {
  const int64_t tokens = element_count(node.in_shape(0));
  const int64_t width = node.out_shape(0)[1];
  const Panels panels(*node.kernels(), op.rows);
  const Blocks blocks = Blocks::split(op.rows, node.wanted_tasks(), panels.tile.columns);
  const Buffer* ids = node.in(0);
  const Buffer* dy = node.in(1);
  const Buffer* table = node.out(0);
  node.add_stage(blocks.count(), Work::elements((op.rows + tokens * kLineFloats) * width),
                 [=](const Task& task) {
                   const Range rows = blocks[task.index];
                   std::fill_n(table->floats() + rows.first * width, rows.count * width, 0.0F);
                   for (int64_t token = 0; token < tokens; ++token) {
                     const int64_t id = ids->as<int32_t>()[token];
                     if (id < rows.first || id >= rows.end() || id == op.padding_id) continue;
                     const float* row = dy->pixel(token);
                     for_each_in_row(panels, width, id, [&](int64_t column, int64_t at) {
                       table->floats()[at] += row[column];
                     });
                   }
                 });
}

}  // namespace enginebench::cpu
