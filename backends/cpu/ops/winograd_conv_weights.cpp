// The weight gradient by Winograd. At each point, the product's rows are input channels, its
// columns output channels, and its depth runs over a block of tiles. Its result is turned into taps
// at once, so the gradient is never held at the points, where it is four times as large.
#include <memory>

#include "backends/cpu/ops/shared_stages.h"
#include "backends/cpu/ops/winograd_plan.h"
#include "backends/cpu/ops/winograd_products.h"

namespace enginebench::cpu {
namespace {

// The inputs lie in runs of one cache line, so that a row of the product reads them in order.
constexpr int64_t kInputRun = kLineFloats;
constexpr int64_t kBlockTiles = 128;
constexpr int64_t kPieceRows = 48;

class Gradient {
 public:
  Gradient(const WinogradPlan& plan, const ConvShape& shape, int64_t block_tiles,
           int64_t wanted_pieces, const NodeLowering& node)
      : kernels_(node.kernels()),
        transforms_(kernels_->winograd(plan.form)),
        points_(plan.points),
        block_tiles_(block_tiles),
        x_(node.in(0)),
        dy_(node.in(1)),
        inputs_(plan.inputs, shape.inputs(), shape.inputs(),
                element_count(shape.x) / shape.batch()),
        outputs_(plan.outputs, shape.outputs(), shape.outputs(),
                 element_count(shape.y) / shape.batch()),
        taps_(plan.taps, shape.outputs(), shape.inputs() * shape.outputs(), shape.outputs()),
        panels_(*kernels_, shape.outputs()),
        groups_(column_groups(panels_)),
        rows_(Blocks::split(inputs_.columns(),
                            std::max(ceil_div(inputs_.columns(), kPieceRows),
                                     ceil_div(wanted_pieces, groups_.count())),
                            panels_.tile.rows)) {}

  // Pieces of the gradient.
  int64_t pieces() const { return rows_.count() * groups_.count(); }

  // Sizes in floats.
  int64_t transformed_size() const {
    return points_ * (inputs_at(nullptr).point_stride + outputs_at(nullptr).point_stride);
  }
  int64_t products_size() const { return points_ * products_at(nullptr).point_stride; }

  // `tiles` start at `place` in their block. `dy_sums` gets their share of the bias's gradient.
  void transform(Range tiles, int64_t place, float* transformed, float* dy_sums) const {
    Points inputs = inputs_at(transformed);
    Points outputs = outputs_at(transformed + points_ * inputs.point_stride);
    inputs.data += place * inputs.patch_stride;
    outputs.data += place * outputs.patch_stride;
    inputs_.visit(tiles, {0, inputs_.columns()}, inputs,
                  [&](const Patches& patches, int64_t, const Points& to) {
                    transforms_.from_inputs(x_->floats(), patches, to);
                  });
    outputs_.visit(tiles, {0, outputs_.columns()}, outputs,
                   [&](const Patches& patches, int64_t, const Points& to) {
                     transforms_.from_outputs(dy_->floats(), patches, to, dy_sums);
                   });
  }

  Lookahead lookahead(Range tiles) const {
    return {{inputs_.after(tiles, x_->floats()), outputs_.after(tiles, dy_->floats())},
            points_ * rows_.count() * panels_.count()};
  }

  void add_piece(int64_t piece, int64_t tiles, float* transformed, float* products, float* dw,
                 bool accumulate, Lookahead& lookahead) const {
    const Range rows = rows_[piece % rows_.count()];
    const Range columns = groups_[piece / rows_.count()];
    const Points a = inputs_at(transformed);
    const Points b = outputs_at(transformed + points_ * a.point_stride);
    const Points c = products_at(products);
    const RowTiles row_tiles(panels_.tile.rows, rows.count, [&](int64_t row) {
      return (rows.first + row) / kInputRun * a.run_stride + (rows.first + row) % kInputRun;
    });
    PointProducts{a, b, c, points_, tiles, false}.run(*kernels_, row_tiles, columns, lookahead);
    for (int64_t row = rows.first; row < rows.end();) {
      const int64_t phase = row / inputs_.channels();
      const int64_t channel = row % inputs_.channels();
      const Range channels{channel, std::min(inputs_.channels() - channel, rows.end() - row)};
      Points place = c;
      place.data += (row - rows.first) * c.patch_stride;
      taps_.visit(channels, {phase * taps_.channels() + columns.first, columns.count}, place,
                  [&](const Patches& patches, int64_t, const Points& from) {
                    transforms_.to_taps(from, patches, dw, accumulate);
                  });
      row += channels.count;
    }
  }

 private:
  Points in_runs(float* data, int64_t columns, int64_t run) const {
    const int64_t run_stride = odd_lines(block_tiles_ * run);
    return {data, odd_lines(ceil_div(columns, run) * run_stride), run, run, run_stride};
  }
  Points inputs_at(float* data) const { return in_runs(data, inputs_.columns(), kInputRun); }
  Points outputs_at(float* data) const {
    return in_runs(data, outputs_.columns(), panels_.width(0));
  }
  Points products_at(float* data) const {
    return {data, odd_lines(rows_.size * groups_[0].count), groups_[0].count, INT32_MAX, 0};
  }

  const Kernels* kernels_;
  WinogradKernels transforms_;
  int64_t points_;
  int64_t block_tiles_;
  const Buffer* x_;
  const Buffer* dy_;
  PatchGrid inputs_;
  PatchGrid outputs_;
  PatchGrid taps_;
  Panels panels_;
  Blocks groups_;
  Blocks rows_;
};

// For few weights: each task sums a slice of the tiles, into a gradient of its own.
void lower_in_slices(bool has_bias, const ConvShape& shape, const WinogradPlan& plan,
                     int64_t slice_count, NodeLowering& node) {
  const Blocks slices = Blocks::split(plan.tiles, slice_count);
  const int64_t block_tiles = Blocks::split(slices.size, ceil_div(slices.size, kBlockTiles)).size;
  const auto gradient = std::make_shared<const Gradient>(plan, shape, block_tiles, 1, node);
  const int64_t weight_count = shape.weight_count();
  const int64_t outputs = shape.outputs();
  const int64_t slice_size = round_up(weight_count + outputs, kLineFloats);
  const Buffer* sums = node.scratch(slices.count() * slice_size);
  const ThreadScratch transformed = node.thread_scratch(gradient->transformed_size());
  const ThreadScratch products = node.thread_scratch(gradient->products_size());

  node.add_stage(slices.count(), Work::multiply_adds(plan.cost), [=](const Task& task) {
    const Range slice = slices[task.index];
    float* dw = sums->floats() + task.index * slice_size;
    std::fill_n(dw + weight_count, outputs, 0.0F);
    for (int64_t first = slice.first; first < slice.end(); first += block_tiles) {
      const Range tiles{first, std::min(block_tiles, slice.end() - first)};
      gradient->transform(tiles, 0, transformed.of(task), has_bias ? dw + weight_count : nullptr);
      Lookahead lookahead = gradient->lookahead(tiles);
      for (int64_t piece = 0; piece < gradient->pieces(); ++piece)
        gradient->add_piece(piece, tiles.count, transformed.of(task), products.of(task), dw,
                            first > slice.first, lookahead);
    }
  });
  add_reduction_stage(node, sums, 0, slice_size, slices.count(), 0);
  if (has_bias) add_reduction_stage(node, sums, weight_count, slice_size, slices.count(), 1);
}

// For many: all threads transform a block of tiles, and then each takes pieces of the gradient.
void lower_in_pieces(bool has_bias, const ConvShape& shape, const WinogradPlan& plan,
                     NodeLowering& node) {
  const Blocks blocks = Blocks::split(plan.tiles, ceil_div(plan.tiles, kBlockTiles));
  const auto gradient =
      std::make_shared<const Gradient>(plan, shape, blocks.size, 2 * node.target().threads, node);
  const int64_t outputs = shape.outputs();
  const Blocks parts = Blocks::split(blocks.size, std::min<int64_t>(node.wanted_tasks(), 64));
  const Buffer* dw = node.out(0);
  const Buffer* dy_sums = node.scratch(parts.count() * outputs);
  const Buffer* transformed = node.scratch(gradient->transformed_size());
  const ThreadScratch products = node.thread_scratch(gradient->products_size());

  for (int64_t block = 0; block < blocks.count(); ++block) {
    const Range tiles = blocks[block];
    const Blocks own_parts{tiles.count, parts.size};
    node.add_stage(own_parts.count(), Work::elements(gradient->transformed_size()),
                   [=](const Task& task) {
                     const Range part = own_parts[task.index];
                     float* sums = has_bias ? dy_sums->floats() + task.index * outputs : nullptr;
                     if (has_bias && block == 0) std::fill_n(sums, outputs, 0.0F);
                     gradient->transform({tiles.first + part.first, part.count}, part.first,
                                         transformed->floats(), sums);
                   });
    node.add_stage(gradient->pieces(),
                   Work::multiply_adds(plan.cost / static_cast<double>(blocks.count())),
                   [=](const Task& task) {
                     Lookahead none;
                     gradient->add_piece(task.index, tiles.count, transformed->floats(),
                                         products.of(task), dw->floats(), block > 0, none);
                   });
  }
  if (has_bias) add_reduction_stage(node, dy_sums, 0, outputs, parts.count(), 1);
}

}  // namespace

void lower_winograd(const op::ConvGradWeights& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node) {
  const int64_t threads = node.target().threads;
  // The slices' sums should be small beside the data that they come from. But threads that share
  // few weights would mostly wait for each other's cache lines.
  const int64_t ratio = (element_count(shape.x) + element_count(shape.y)) / shape.weight_count();
  // A piece has a tile's rows or more, and a slice needs some tiles to repay turning them into
  // taps.
  const bool has_few_pieces =
      shape.weight_count() / plan.taps[0].cells / plan.taps[1].cells < 6 * 64 * threads;
  if (ratio >= 2 * threads || (has_few_pieces && plan.tiles >= 12 * threads)) {
    lower_in_slices(op.bias, shape, plan,
                    std::clamp(ratio / 2 / threads * threads, threads, node.wanted_tasks()), node);
  } else {
    lower_in_pieces(op.bias, shape, plan, node);
  }
}

}  // namespace enginebench::cpu
