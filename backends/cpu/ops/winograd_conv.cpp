// A convolution or its input gradient by Winograd. At each point, the tiles' inputs [tile][depth]
// multiply the taps [depth][column]. Where that leaves enough tasks, only the smaller of the two is
// transformed whole, and the larger never leaves the cache.
#include <memory>

#include "backends/cpu/ops/shared_stages.h"
#include "backends/cpu/ops/winograd_plan.h"
#include "backends/cpu/ops/winograd_products.h"

namespace enginebench::cpu {
namespace {

// Rows of the weights are transposed this many at a time.
constexpr int64_t kTransposedRows = 64;

PatchGrid grid_over(const std::array<Sampling, 2>& axes, const Shape& shape, const Buffer* buffer) {
  return {axes, shape[3], buffer->pixel_stride, shape[1] * shape[2] * buffer->pixel_stride};
}

// The last point of an axis is the last tap itself. Of a stride's phases, the later may lack that.
std::vector<std::vector<Segment>> live_depth(const WinogradPlan& plan, int64_t channels) {
  const auto live_phases = [&](size_t axis, int64_t point) {
    const Sampling& taps = plan.taps[axis];
    return point + 1 < plan.inputs[axis].cells ? taps.phases
                                               : taps.extent - (taps.cells - 1) * taps.phases;
  };
  std::vector<std::vector<Segment>> segments(plan.points);
  for (int64_t point = 0; point < plan.points; ++point) {
    const int64_t rows = live_phases(0, point / plan.inputs[1].cells);
    const int64_t length = live_phases(1, point % plan.inputs[1].cells) * channels;
    const int64_t stride = plan.taps[1].phases * channels;
    if (length == stride) segments[point] = {{0, 0, rows * length}};
    for (int64_t row = 0; row < rows && length < stride; ++row)
      segments[point].push_back({row * stride, row * stride, length});
  }
  return segments;
}

// With few tiles, the threads divide constant taps, so that none has to read them all.
int64_t wanted_groups(const WinogradPlan& plan, const NodeLowering& node) {
  const int64_t threads = node.target().threads;
  const bool has_many_taps = element_count(node.in_shape(1)) > 50'000;
  return node.in(1)->is_constant && has_many_taps && plan.tiles <= 24 * threads ? threads : 1;
}

class Convolution {
 public:
  Convolution(const WinogradPlan& plan, const ConvShape& shape, bool is_gradient,
              const op::Epilogue& epilogue, const NodeLowering& node)
      : kernels_(node.kernels()),
        transforms_(kernels_->winograd(plan.form)),
        shape_(shape),
        points_(plan.points),
        is_gradient_(is_gradient),
        epilogue_(epilogue, node),
        source_(node.in(0)),
        weights_(node.in(1)),
        result_(node.out(0)),
        inputs_(grid_over(plan.inputs, node.in_shape(0), source_)),
        outputs_(grid_over(plan.outputs, node.out_shape(0), result_)),
        panels_(*kernels_, outputs_.columns()),
        groups_(column_groups(panels_, wanted_groups(plan, node))),
        taps_(is_gradient
                  ? PatchGrid(plan.taps, shape.inputs(), transposed_tap_stride(), group_width())
                  : PatchGrid(plan.taps, shape.outputs(), shape.inputs() * shape.outputs(),
                              shape.outputs())) {
    if (epilogue.bias) outputs_.keep_phases_apart();
    if (!is_gradient) live_depth_ = live_depth(plan, shape.inputs());
  }

  const Blocks& groups() const { return groups_; }
  int tile_rows() const { return panels_.tile.rows; }
  bool has_constant_taps() const { return weights_->is_constant; }
  int64_t depth() const { return inputs_.columns(); }

  // Sizes in floats.
  int64_t inputs_size(int64_t tiles) const {
    return points_ * inputs_at(nullptr, tiles).point_stride;
  }
  int64_t taps_size() const { return points_ * taps_at(nullptr).point_stride; }
  int64_t products_size(int64_t tiles) const {
    return points_ * products_at(nullptr, tiles).point_stride;
  }
  int64_t transposed_size() const {
    return is_gradient_ ? shape_.window.taps() * transposed_tap_stride() : 0;
  }

  // Of `some` of a block's tiles.
  void transform_inputs(Range block, Range some, float* to) const {
    Points place = inputs_at(to, block.count);
    place.data += some.first * place.patch_stride;
    inputs_.visit({block.first + some.first, some.count}, {0, depth()}, place,
                  [&](const Patches& patches, int64_t, const Points& points) {
                    transforms_.from_inputs(source_->floats(), patches, points);
                  });
  }

  // Of one group of columns, for some of the source's channels.
  void transform_taps(Range columns, Range channels, float* to, float* transposed) const {
    if (is_gradient_) return transform_transposed_taps(columns, channels, to, transposed);
    for (int64_t phase = 0; phase < inputs_.phases(); ++phase) {
      Points place = taps_at(to);
      place.data += (phase * inputs_.channels() + channels.first) * place.patch_stride;
      taps_.visit(channels, {phase * taps_.channels() + columns.first, columns.count}, place,
                  [&](const Patches& patches, int64_t, const Points& points) {
                    transforms_.from_taps(weights_->floats(), patches, points);
                  });
    }
  }

  Lookahead lookahead(Range tiles) const {
    return {{inputs_.after(tiles, source_->floats()), outputs_.after(tiles, result_->floats()),
             outputs_.after(tiles, epilogue_.at(0, 0).relu_output)},
            points_ * panels_.count()};
  }

  void finish(Range tiles, Range columns, float* inputs, float* taps, float* products,
              Lookahead& lookahead) const {
    const RowTiles rows(tile_rows(), tiles.count);
    const Points a = inputs_at(inputs, tiles.count);
    const Points b = taps_at(taps);
    const Points c = products_at(products, tiles.count);
    PointProducts{a, b, c, points_, depth(), true, has_constant_taps(), live_depth_}.run(
        *kernels_, rows, {0, columns.count}, lookahead);
    outputs_.visit(
        tiles, columns, c, [&](const Patches& patches, int64_t channel, const Points& points) {
          transforms_.to_outputs(points, patches, result_->floats(), epilogue_.at(0, channel));
        });
  }

 private:
  int64_t group_width() const { return round_up(groups_[0].count, kLineFloats); }
  int64_t transposed_tap_stride() const { return odd_lines(kTransposedRows * group_width()); }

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
      place.data += row * place.patch_stride;
      taps_.visit(some, columns, place,
                  [&](const Patches& patches, int64_t input, const Points& points) {
                    for (int64_t tap = 0; tap < shape_.window.taps(); ++tap) {
                      kernels_->matrix.transpose(
                          weights_->floats() + (tap * inputs + input) * outputs + row, outputs,
                          transposed + tap * transposed_tap_stride(), group_width(),
                          patches.channels, some.count);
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
  BoundEpilogue epilogue_;
  const Buffer* source_;
  const Buffer* weights_;
  const Buffer* result_;
  PatchGrid inputs_;
  PatchGrid outputs_;
  Panels panels_;
  Blocks groups_;
  PatchGrid taps_;
  std::vector<std::vector<Segment>> live_depth_;
};

using Shared = std::shared_ptr<const Convolution>;

// What is transformed whole, ahead of the products. Of the other, each task transforms its part.
// Constant taps are transformed whole, as that is done only once.
struct WinogradDivision {
  WinogradDivision(const Convolution& conv, int64_t tiles, int64_t threads) {
    const int64_t groups = conv.groups().count();
    // Taps that stream from beyond the L2 cache need more tiles to pay for the trip.
    int64_t block_count = ceil_div(tiles, groups * conv.taps_size() <= 200'000 ? 24 : 48);
    // A few tiles are transformed again by each thread in less time than they are handed over.
    if (conv.has_constant_taps() && block_count == 1 && groups % threads == 0 &&
        conv.groups().total >= 32 * threads) {
      blocks = {tiles, tiles};
      groups_in_task = groups / threads;
      return;
    }
    shares_inputs = tiles <= conv.groups().total || block_count < threads;
    groups_in_task = shares_inputs ? 1 : groups;
    shares_taps = conv.has_constant_taps() || !shares_inputs ||
                  (groups % threads != 0 && groups < 4 * threads);
    if (!shares_inputs) block_count = round_up(block_count, threads);
    if (shares_inputs && shares_taps)
      block_count =
          std::max(block_count, ceil_div((groups % threads == 0 ? 1 : 2) * threads, groups));
    const bool are_few = tiles < block_count * conv.tile_rows();
    blocks = are_few ? Blocks::split(tiles, ceil_div(threads, groups))
                     : Blocks::split(tiles, block_count, conv.tile_rows());
  }

  bool shares_inputs = false;
  bool shares_taps = true;
  Blocks blocks{};
  int64_t groups_in_task;
};

const Buffer* add_inputs_stage(const Shared& conv, const Blocks& blocks, NodeLowering& node) {
  const int64_t size = conv->inputs_size(blocks.size);
  const Buffer* inputs = node.scratch(blocks.count() * size);
  const int64_t parts = std::min(ceil_div(node.wanted_tasks(), blocks.count()), blocks.size);
  node.add_stage(blocks.count() * parts, Work::elements(blocks.count() * size),
                 [=](const Task& task) {
                   const Range block = blocks[task.index / parts];
                   const int64_t first = block.count * (task.index % parts) / parts;
                   const int64_t end = block.count * (task.index % parts + 1) / parts;
                   conv->transform_inputs(block, {first, end - first},
                                          inputs->floats() + task.index / parts * size);
                 });
  return inputs;
}

const Buffer* add_taps_stage(const Shared& conv, ThreadScratch transposed, NodeLowering& node) {
  const Blocks groups = conv->groups();
  const int64_t size = conv->taps_size();
  const Blocks channels =
      Blocks::split(node.in_shape(0)[3], ceil_div(node.wanted_tasks(), groups.count()), 16);
  return node.pack_weights(4 * groups.count() * size, [&](const Buffer* taps) {
    node.add_stage(groups.count() * channels.count(), Work::elements(groups.count() * size),
                   [=](const Task& task) {
                     const int64_t group = task.index % groups.count();
                     conv->transform_taps(groups[group], channels[task.index / groups.count()],
                                          taps->floats() + group * size, transposed.of(task));
                   });
  });
}

void lower_convolution(const WinogradPlan& plan, const ConvShape& shape, bool is_gradient,
                       const op::Epilogue& epilogue, NodeLowering& node) {
  overwrite_addend(node, epilogue);
  const auto conv = std::make_shared<const Convolution>(plan, shape, is_gradient, epilogue, node);
  const WinogradDivision division(*conv, plan.tiles, node.target().threads);
  const Blocks blocks = division.blocks;
  const Blocks groups = conv->groups();
  const int64_t inputs_size = conv->inputs_size(blocks.size);
  const int64_t taps_size = conv->taps_size();
  const Range channels{0, node.in_shape(0)[3]};
  const ThreadScratch transposed = node.thread_scratch(conv->transposed_size());
  const Buffer* all_taps = division.shares_taps ? add_taps_stage(conv, transposed, node) : nullptr;
  const Buffer* all_inputs =
      division.shares_inputs ? add_inputs_stage(conv, blocks, node) : nullptr;
  const ThreadScratch own = node.thread_scratch(all_inputs == nullptr ? inputs_size
                                                : all_taps == nullptr ? taps_size
                                                                      : 0);
  const ThreadScratch products = node.thread_scratch(conv->products_size(blocks.size));
  // A task uses what it has transformed for all that needs it.
  const Blocks block_runs{blocks.count(), all_taps == nullptr ? blocks.count() : 1};
  const Blocks group_runs{groups.count(), division.groups_in_task};

  node.add_stage(
      block_runs.count() * group_runs.count(), Work::multiply_adds(plan.cost),
      [=](const Task& task) {
        const Range block_run = block_runs[task.index % block_runs.count()];
        const Range group_run = group_runs[task.index / block_runs.count()];
        const Range first_block = blocks[block_run.first];
        if (all_inputs == nullptr)
          conv->transform_inputs(first_block, {0, first_block.count}, own.of(task));
        if (all_taps == nullptr)
          conv->transform_taps(groups[group_run.first], channels, own.of(task),
                               transposed.of(task));
        const bool has_more_tiles = all_inputs == nullptr && blocks.count() > 1;
        Lookahead lookahead = has_more_tiles ? conv->lookahead(first_block) : Lookahead();
        for (int64_t block = block_run.first; block < block_run.end(); ++block) {
          for (int64_t group = group_run.first; group < group_run.end(); ++group) {
            conv->finish(
                blocks[block], groups[group],
                all_inputs != nullptr ? all_inputs->floats() + block * inputs_size : own.of(task),
                all_taps != nullptr ? all_taps->floats() + group * taps_size : own.of(task),
                products.of(task), lookahead);
          }
        }
      });
  if (epilogue.dropout) add_dropout_stage(node, *epilogue.dropout, node.out(0));
}

}  // namespace

void lower_winograd(const op::Conv& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node) {
  lower_convolution(plan, shape, false, op.epilogue, node);
}

void lower_winograd(const op::ConvGradInput& op, const ConvShape& shape, const WinogradPlan& plan,
                    NodeLowering& node) {
  lower_convolution(plan, shape, true, op.epilogue, node);
}

}  // namespace enginebench::cpu
