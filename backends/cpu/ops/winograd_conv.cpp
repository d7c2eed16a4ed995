// A convolution or its input gradient by Winograd. At each point, the tiles' inputs [tile][depth]
// multiply the taps [depth][column]. The smaller of the two is transformed whole and shared, and
// each task transforms its own part of the larger, which so never leaves the cache.
#include <memory>

#include "backends/cpu/ops/elementwise.h"
#include "backends/cpu/ops/row_tiles.h"
#include "backends/cpu/ops/winograd_plan.h"
#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

// Columns are taken about this many at a time, in whole panels.
constexpr int64_t kGroupColumns = 64;
// Rows of the weights are transposed this many at a time.
constexpr int64_t kTransposedRows = 64;

struct Operands {
  const Buffer* bias = nullptr;
  bool relu = false;
  GradOperands then = {};
};

PatchGrid grid_over(const std::array<Sampling, 2>& axes, const Shape& shape, const Buffer* buffer) {
  return {axes, shape[3], buffer->pixel_step, shape[1] * shape[2] * buffer->pixel_step};
}

class Convolution {
 public:
  Convolution(const WinogradPlan& plan, const ConvShape& shape, bool is_gradient,
              const Operands& operands, const NodeLowering& node)
      : kernels_(node.kernels()),
        transforms_(kernels_->winograd(plan.form)),
        shape_(shape),
        points_(plan.points),
        is_gradient_(is_gradient),
        operands_(operands),
        source_(node.in(0)),
        weights_(node.in(1)),
        result_(node.out(0)),
        inputs_(grid_over(plan.inputs, node.in_shape(0), source_)),
        outputs_(grid_over(plan.outputs, node.out_shape(0), result_)),
        panels_(*kernels_, outputs_.columns()),
        groups_{outputs_.columns(),
                std::max<int64_t>(kGroupColumns / panels_.tile.columns, 1) * panels_.tile.columns},
        taps_(is_gradient
                  ? PatchGrid(plan.taps, shape.inputs(), transposed_tap_step(), group_width())
                  : PatchGrid(plan.taps, shape.outputs(), shape.inputs() * shape.outputs(),
                              shape.outputs())) {}

  const Blocks& groups() const { return groups_; }
  int tile_rows() const { return panels_.tile.rows; }
  int64_t depth() const { return inputs_.columns(); }

  // Sizes in floats.
  int64_t inputs_size(int64_t tiles) const {
    return points_ * inputs_at(nullptr, tiles).point_step;
  }
  int64_t taps_size() const { return points_ * taps_at(nullptr).point_step; }
  int64_t products_size(int64_t tiles) const {
    return points_ * products_at(nullptr, tiles).point_step;
  }
  int64_t transposed_size() const {
    return is_gradient_ ? shape_.window.taps() * transposed_tap_step() : 0;
  }

  void transform_inputs(Range tiles, float* to) const {
    inputs_.visit(tiles, {0, depth()}, inputs_at(to, tiles.count),
                  [&](const Patches& patches, int64_t, const Points& points) {
                    transforms_.from_inputs(source_->floats(), patches, points);
                  });
  }

  // Of one group of columns, for some of the source's channels.
  void transform_taps(Range columns, Range channels, float* to, float* transposed) const {
    if (is_gradient_) return transform_transposed_taps(columns, channels, to, transposed);
    for (int64_t phase = 0; phase < inputs_.phases(); ++phase) {
      Points place = taps_at(to);
      place.data += (phase * inputs_.channels() + channels.first) * place.patch_step;
      taps_.visit(channels, {phase * taps_.channels() + columns.first, columns.count}, place,
                  [&](const Patches& patches, int64_t, const Points& points) {
                    transforms_.from_taps(weights_->floats(), patches, points);
                  });
    }
  }

  void finish(Range tiles, Range columns, float* inputs, float* taps, float* products) const {
    const RowTiles rows(tile_rows(), tiles.count);
    const Points a = inputs_at(inputs, tiles.count);
    const Points b = taps_at(taps);
    const Points c = products_at(products, tiles.count);
    for (int64_t point = 0; point < points_; ++point) {
      for (int64_t column = 0; column < columns.count; column += b.run) {
        rows.multiply(*kernels_,
                      {.a = a.data + point * a.point_step,
                       .a_row_step = a.patch_step,
                       .b = b.data + point * b.point_step + column / b.run * b.run_step,
                       .b_step = b.patch_step,
                       .c = c.data + point * c.point_step + column,
                       .c_step = c.patch_step,
                       .columns = std::min(b.run, columns.count - column)},
                      depth());
      }
    }
    outputs_.visit(
        tiles, columns, c, [&](const Patches& patches, int64_t channel, const Points& points) {
          transforms_.to_outputs(
              points, patches, result_->floats(),
              {.addend = operands_.then.addend_at(0),
               .bias = operands_.bias != nullptr ? operands_.bias->floats() + channel : nullptr,
               .relu = operands_.relu,
               .gate = operands_.then.gate_at(0),
               .gate_scale = operands_.then.gate_scale});
        });
  }

 private:
  int64_t group_width() const { return round_up(groups_[0].count, 16); }
  int64_t transposed_tap_step() const { return odd_lines(kTransposedRows * group_width()); }

  Points inputs_at(float* data, int64_t tiles) const {
    return {data, odd_lines(tiles * odd_lines(depth())), odd_lines(depth()), INT32_MAX, 0};
  }
  Points taps_at(float* data) const {
    const int64_t run = panels_.width(0);
    return {data, odd_lines(depth() * round_up(groups_[0].count, run)), run, run, depth() * run};
  }
  Points products_at(float* data, int64_t tiles) const {
    return {data, odd_lines(tiles * group_width()), group_width(), INT32_MAX, 0};
  }

  // The weights are stored [tap][input][output], and here the inputs are the columns.
  void transform_transposed_taps(Range columns, Range rows, float* to, float* transposed) const {
    const int64_t inputs = shape_.inputs();
    const int64_t outputs = shape_.outputs();
    for (int64_t row = rows.first; row < rows.end(); row += kTransposedRows) {
      const Range some{0, std::min(kTransposedRows, rows.end() - row)};
      Points place = taps_at(to);
      place.data += row * place.patch_step;
      taps_.visit(some, columns, place,
                  [&](const Patches& patches, int64_t input, const Points& points) {
                    for (int64_t tap = 0; tap < shape_.window.taps(); ++tap) {
                      kernels_->matrix.transpose(
                          weights_->floats() + (tap * inputs + input) * outputs + row, outputs,
                          transposed + tap * transposed_tap_step(), group_width(), patches.channels,
                          some.count);
                    }
                    transforms_.from_taps(transposed - input, patches, points);
                  });
    }
  }

  const Kernels* kernels_;
  WinogradKernels transforms_;
  ConvShape shape_;
  int64_t points_;
  bool is_gradient_;
  Operands operands_;
  const Buffer* source_;
  const Buffer* weights_;
  const Buffer* result_;
  PatchGrid inputs_;
  PatchGrid outputs_;
  Panels panels_;
  Blocks groups_;
  PatchGrid taps_;
};

using Shared = std::shared_ptr<const Convolution>;

void lower_sharing_taps(const Shared& conv, const Blocks& blocks, Work work, NodeLowering& node) {
  const Blocks groups = conv->groups();
  const Buffer* taps = node.scratch(groups.count() * conv->taps_size());
  const ThreadScratch transposed = node.thread_scratch(conv->transposed_size());
  const Blocks channels =
      Blocks::split(node.in_shape(0)[3], ceil_div(node.wanted_tasks(), groups.count()), 16);
  node.add_step(groups.count() * channels.count(),
                Work::elements(groups.count() * conv->taps_size()), [=](const Task& task) {
                  const int64_t group = task.index % groups.count();
                  conv->transform_taps(groups[group], channels[task.index / groups.count()],
                                       taps->floats() + group * conv->taps_size(),
                                       transposed.of(task));
                });

  const ThreadScratch inputs = node.thread_scratch(conv->inputs_size(blocks.size));
  const ThreadScratch products = node.thread_scratch(conv->products_size(blocks.size));
  node.add_step(blocks.count(), work, [=](const Task& task) {
    conv->transform_inputs(blocks[task.index], inputs.of(task));
    for (int64_t group = 0; group < groups.count(); ++group) {
      conv->finish(blocks[task.index], groups[group], inputs.of(task),
                   taps->floats() + group * conv->taps_size(), products.of(task));
    }
  });
}

void lower_sharing_inputs(const Shared& conv, const Blocks& blocks, Work work, NodeLowering& node) {
  const int64_t block_size = conv->inputs_size(blocks.size);
  const Buffer* inputs = node.scratch(blocks.count() * block_size);
  node.add_step(blocks.count(), Work::elements(blocks.count() * block_size), [=](const Task& task) {
    conv->transform_inputs(blocks[task.index], inputs->floats() + task.index * block_size);
  });

  // Each further share of the blocks repeats the transform of the taps.
  const Blocks groups = conv->groups();
  const int64_t threads = node.target().threads;
  const Blocks shares = Blocks::split(
      blocks.count(), groups.count() % threads == 0 ? 1 : ceil_div(2 * threads, groups.count()));
  const Range channels{0, node.in_shape(0)[3]};
  const ThreadScratch taps = node.thread_scratch(conv->taps_size());
  const ThreadScratch transposed = node.thread_scratch(conv->transposed_size());
  const ThreadScratch products = node.thread_scratch(conv->products_size(blocks.size));
  node.add_step(groups.count() * shares.count(), work, [=](const Task& task) {
    const Range columns = groups[task.index / shares.count()];
    const Range share = shares[task.index % shares.count()];
    conv->transform_taps(columns, channels, taps.of(task), transposed.of(task));
    for (int64_t block = share.first; block < share.end(); ++block) {
      conv->finish(blocks[block], columns, inputs->floats() + block * block_size, taps.of(task),
                   products.of(task));
    }
  });
}

void lower_convolution(const WinogradPlan& plan, const Shared& conv, NodeLowering& node) {
  const int64_t kBlockTiles = TUNE("WT", 48);
  const int64_t wanted = round_up(ceil_div(plan.tiles, kBlockTiles), node.target().threads);
  const Blocks blocks = Blocks::split(plan.tiles, wanted, conv->tile_rows());
  const Work work = Work::multiply_adds(plan.cost);
  if (plan.tiles * TUNE("WS", 100) > 100 * conv->groups().total) {
    lower_sharing_taps(conv, blocks, work, node);
  } else {
    lower_sharing_inputs(conv, blocks, work, node);
  }
}

}  // namespace

void lower_winograd(const op::Conv& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node) {
  const Operands operands{op.epilogue.bias ? node.in(2) : nullptr, op.epilogue.relu};
  lower_convolution(plan, std::make_shared<const Convolution>(plan, shape, false, operands, node),
                    node);
  if (op.epilogue.dropout) add_dropout_step(node, *op.epilogue.dropout, node.out(0));
}

void lower_winograd(const op::ConvGradInput& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node) {
  const Operands operands{.then = {op.then, node}};
  lower_convolution(plan, std::make_shared<const Convolution>(plan, shape, true, operands, node),
                    node);
}

}  // namespace enginebench::cpu
