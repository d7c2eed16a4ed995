#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/row_tiles.h"
#include "backends/cpu/ops/shared_stages.h"
#include "backends/cpu/ops/update.h"
#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

// A block of rows, and this much of the depth of B, stay in the L2 cache together.
constexpr int64_t kMostRows = RowTiles::kMostRows;
constexpr int64_t kMostDepth = 1024;

void multiply_rows(const Kernels& kernels, const Product& product, int64_t rows, int64_t depth) {
  RowTiles(product.tile_rows, rows).multiply(kernels, product, depth);
}

// A matrix cut into tasks. Neighbouring tasks share a panel, so a thread keeps to its own weights.
struct Grid {
  Grid(const NodeLowering& node, int64_t row_count, int64_t column_count)
      : panels(*node.kernels(), column_count),
        rows(Blocks::split(
            row_count,
            std::max(ceil_div(row_count, kMostRows), ceil_div(node.wanted_tasks(), panels.count())),
            panels.tile.rows)) {}

  int64_t tasks() const { return panels.count() * rows.count(); }
  Range rows_of(const Task& task) const { return rows[task.index % rows.count()]; }
  Range columns_of(const Task& task) const {
    const int64_t panel = task.index / rows.count();
    return {panels.first(panel), panels.width(panel)};
  }

  Panels panels;
  Blocks rows;
};

Blocks depth_blocks(int64_t depth) { return Blocks::split(depth, ceil_div(depth, kMostDepth)); }

// Each block of the depth adds to the one before, and the last does the rest of the epilogue.
Epilogue for_block(Epilogue whole, const float* c, Range block, int64_t depth) {
  if (block.first > 0) whole.addend = c;
  return block.end() == depth ? whole : Epilogue{whole.addend};
}

void name_kernel(NodeLowering& node) {
  node.name_kernel("gemm:" + std::string(name_of(node.target().isa)));
}

}  // namespace

void lower(const op::Dense& op, NodeLowering& node) {
  const int64_t outputs = node.in_shape(1)[0];
  const int64_t inputs = node.in_shape(1)[1];
  const Grid grid(node, pixel_count(node.out_shape(0)), outputs);
  const Blocks depths = depth_blocks(inputs);
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* weights = node.in(1);
  const BoundEpilogue epilogue(op.epilogue, node);
  const Buffer* y = node.out(0);

  name_kernel(node);
  node.add_stage(grid.tasks(), node.product_work(), [=](const Task& task) {
    const Range rows = grid.rows_of(task);
    const Range columns = grid.columns_of(task);
    for (int64_t block = 0; block < depths.count(); ++block) {
      const Range depth = depths[block];
      const int64_t corner = rows.first * outputs + columns.first;
      float* c = y->floats() + corner;
      multiply_rows(*kernels,
                    {.a = x->floats() + rows.first * inputs + depth.first,
                     .a_row_stride = inputs,
                     .b = weights->floats() + columns.first * inputs + depth.first * columns.count,
                     .b_stride = columns.count,
                     .c = c,
                     .c_stride = outputs,
                     .columns = columns.count,
                     .tile_rows = grid.panels.tile.rows,
                     .epilogue = for_block(epilogue.at(corner, columns.first), c, depth, inputs)},
                    rows.count, depth.count);
    }
  });
  if (op.epilogue.dropout) add_dropout_stage(node, *op.epilogue.dropout, y);
}

// Each task transposes the weights that it needs into its thread's scratch, a few panels at a time.
void lower(const op::DenseGradInput& op, NodeLowering& node) {
  constexpr int64_t kPackedDepth = 256;
  const int64_t outputs = node.in_shape(1)[0];
  const int64_t inputs = node.in_shape(1)[1];
  const Grid grid(node, pixel_count(node.in_shape(0)), inputs);
  const Panels stored(*node.kernels(), outputs);
  const Blocks depths{outputs, round_up(kPackedDepth, stored.tile.columns)};
  const int64_t packed_stride = grid.panels.tile.columns;
  const ThreadScratch scratch = node.thread_scratch(depths[0].count * packed_stride);
  const Kernels* kernels = node.kernels();
  const Buffer* dy = node.in(0);
  const Buffer* weights = node.in(1);
  const BoundEpilogue epilogue(op.epilogue, node);
  const Buffer* dx = node.out(0);

  name_kernel(node);
  node.add_stage(grid.tasks(), node.product_work(), [=](const Task& task) {
    const Range rows = grid.rows_of(task);
    const Range columns = grid.columns_of(task);
    const int64_t corner = rows.first * inputs + columns.first;
    float* packed = scratch.of(task);
    for (int64_t block = 0; block < depths.count(); ++block) {
      const Range depth = depths[block];
      for (int64_t first = depth.first; first < depth.end(); first += stored.tile.columns) {
        const int64_t width = stored.width(first / stored.tile.columns);
        kernels->matrix.transpose(weights->floats() + first * inputs + columns.first * width, width,
                                  packed + (first - depth.first) * packed_stride, packed_stride,
                                  columns.count, width);
      }
      multiply_rows(*kernels,
                    {.a = dy->floats() + rows.first * outputs + depth.first,
                     .a_row_stride = outputs,
                     .b = packed,
                     .b_stride = packed_stride,
                     .c = dx->floats() + corner,
                     .c_stride = inputs,
                     .columns = columns.count,
                     .tile_rows = grid.panels.tile.rows,
                     .epilogue = for_block(epilogue.at(corner, columns.first),
                                           dx->floats() + corner, depth, outputs)},
                    rows.count, depth.count);
    }
  });
  if (op.epilogue.dropout) add_dropout_stage(node, *op.epilogue.dropout, dx);
}

// With a fused update, a block of the gradient exists only in its thread's scratch.
void lower(const op::DenseGradWeights& op, NodeLowering& node) {
  constexpr int64_t kPackedDepth = 128;
  const int64_t batch = pixel_count(node.in_shape(1));
  const int64_t outputs = node.in_shape(1).back();
  const int64_t inputs = element_count(node.in_shape(0)) / batch;
  const Grid grid(node, inputs, outputs);
  const Blocks depths = Blocks::split(batch, ceil_div(batch, kPackedDepth));
  const int64_t packed_stride = grid.panels.tile.columns;
  const ThreadScratch scratch = node.thread_scratch((depths.size + grid.rows.size) * packed_stride);
  const Kernels* kernels = node.kernels();
  const Buffer* x = node.in(0);
  const Buffer* dy = node.in(1);
  const Buffer* dw = op.update ? nullptr : node.out(0);
  const Buffer* db = op.bias ? node.last_out() : nullptr;
  std::optional<UpdatePass> update;
  if (op.update) update.emplace(node, *op.update, 2);

  name_kernel(node);
  node.add_stage(grid.tasks(), node.product_work(), [=](const Task& task) {
    const Range rows = grid.rows_of(task);
    const Range columns = grid.columns_of(task);
    const Range part{columns.first * inputs + rows.first * columns.count,
                     rows.count * columns.count};
    float* packed = scratch.of(task);
    float* gradient = update ? packed + depths.size * packed_stride : dw->floats() + part.first;
    for (int64_t block = 0; block < depths.count(); ++block) {
      const Range depth = depths[block];
      // The rows of dy are often a power of two apart, and would share a few cache sets.
      kernels->matrix.copy(dy->floats() + depth.first * outputs + columns.first, outputs, packed,
                           packed_stride, depth.count, columns.count);
      multiply_rows(*kernels,
                    {.a = x->floats() + depth.first * inputs + rows.first,
                     .a_depth_stride = inputs,
                     .b = packed,
                     .b_stride = packed_stride,
                     .c = gradient,
                     .c_stride = columns.count,
                     .columns = columns.count,
                     .tile_rows = grid.panels.tile.rows,
                     .epilogue = {block > 0 ? gradient : nullptr}},
                    rows.count, depth.count);
      if (db != nullptr && rows.first == 0) {
        kernels->matrix.sum_rows(packed, packed_stride, depth.count, columns.count,
                                 db->floats() + columns.first, block > 0);
      }
    }
    if (update) (*update)(gradient, part, task.step);
  });
}

}  // namespace enginebench::cpu
