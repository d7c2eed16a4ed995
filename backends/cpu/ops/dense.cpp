// A dense layer, and the gradient of its input.

#include "backends/cpu/ops/dense_grid.h"
#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_stages.h"

namespace enginebench::cpu {
namespace {

// This much of a panel's depth stays in the L2 cache while the rows pass.
constexpr int64_t kMostDepth = 1024;

// Each block of the depth adds to the one before, and the last does the rest of the epilogue.
Epilogue for_block(Epilogue whole, const float* c, Range block, int64_t depth) {
  if (block.first > 0) whole.addend = c;
  return block.end() == depth ? whole : Epilogue{whole.addend};
}

// Multiplies the first input by what panel_of(task, columns, depth) gives: that part of B, and the
// distance between its rows.
template <typename PanelOf>
void add_dense_stages(NodeLowering& node, const DenseGrid& grid, Blocks depths,
                      const op::Epilogue& parts, PanelOf panel_of) {
  overwrite_addend(node, parts);
  const Kernels* kernels = node.kernels();
  const Buffer* a = node.in(0);
  const Buffer* result = node.out(0);
  const BoundEpilogue epilogue(parts, node);
  node.name_kernel("gemm:" + std::string(name_of(node.target().isa)));
  node.add_stage(grid.tasks(), node.product_work(), [=](const Task& task) {
    const Range columns = grid.columns_of(task);
    for (int64_t block = 0; block < depths.count(); ++block) {
      const Range depth = depths[block];
      const std::pair<const float*, int64_t> b = panel_of(task, columns, depth);
      grid.for_each_band(
          grid.rows_of(task), RowTiles::kMostRows, [&](Range rows, const RowTiles& tiles) {
            const int64_t corner = rows.first * grid.panels.columns + columns.first;
            float* c = result->floats() + corner;
            tiles.multiply(
                *kernels,
                {.a = a->floats() + rows.first * depths.total + depth.first,
                 .a_row_stride = depths.total,
                 .b = b.first,
                 .b_stride = b.second,
                 .c = c,
                 .c_stride = grid.panels.columns,
                 .columns = columns.count,
                 .epilogue = for_block(epilogue.at(corner, columns.first), c, depth, depths.total)},
                depth.count);
          });
    }
  });
  if (parts.dropout) add_dropout_stage(node, *parts.dropout, result);
}

}  // namespace

void lower(const op::Dense& op, NodeLowering& node) {
  const int64_t inputs = node.in_shape(1)[1];
  const DenseGrid grid(node, pixel_count(node.out_shape(0)), node.in_shape(1)[0],
                       RowTiles::kMostRows);
  add_dense_stages(node, grid, Blocks::split(inputs, ceil_div(inputs, kMostDepth)), op.epilogue,
                   [=, weights = node.in(1)](const Task&, Range columns, Range depth) {
                     return std::pair(
                         weights->floats() + columns.first * inputs + depth.first * columns.count,
                         columns.count);
                   });
}

// Each task transposes the weights that it needs into its thread's scratch, which takes many rows
// to repay. With few rows, a small block is still in the L1 cache when it is used.
void lower(const op::DenseGradInput& op, NodeLowering& node) {
  const int64_t outputs = node.in_shape(1)[0];
  const int64_t inputs = node.in_shape(1)[1];
  const DenseGrid grid(node, pixel_count(node.in_shape(0)), inputs, 4 * RowTiles::kMostRows);
  const Panels stored(*node.kernels(), outputs);
  const int64_t most_depth = grid.rows.size > 128 ? kMostDepth : kMostDepth / 4;
  const Blocks depths = Blocks::split(outputs, ceil_div(outputs, most_depth), stored.tile.columns);
  const int64_t stride = grid.panels.tile.columns;
  const ThreadScratch scratch = node.thread_scratch(depths[0].count * stride);
  add_dense_stages(
      node, grid, depths, op.epilogue,
      [=, kernels = node.kernels(), weights = node.in(1)](const Task& task, Range columns,
                                                          Range depth) {
        for (int64_t first = depth.first; first < depth.end(); first += stored.tile.columns) {
          const int64_t width = stored.width(first / stored.tile.columns);
          kernels->matrix.transpose(weights->floats() + first * inputs + columns.first * width,
                                    width, scratch.of(task) + (first - depth.first) * stride,
                                    stride, columns.count, width);
        }
        return std::pair(scratch.of(task), stride);
      });
}

}  // namespace enginebench::cpu
