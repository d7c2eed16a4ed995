#include <memory>
#include <stdexcept>

#include "backends/cpu/ops/cache_hints.h"
#include "backends/cpu/ops/conv.h"
#include "backends/cpu/ops/gather_plan.h"
#include "backends/cpu/ops/shared_stages.h"
#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

// A convolution or its input gradient: the node's first input, gathered into its first output.
struct Gather {
  GatherAxis height;
  GatherAxis width;
  bool transposes_weights;
  BoundEpilogue epilogue;
};

// Copies the weights to [panel][height slot][width slot][source channel][column].
const Buffer* add_packing_stage(const Gather& gather, const ConvShape& shape, const Panels& panels,
                                NodeLowering& node) {
  std::vector<int64_t> tap_in_slot;
  for (const int64_t h : gather.height.tap_in_slot) {
    for (const int64_t w : gather.width.tap_in_slot) {
      tap_in_slot.push_back(h * shape.window.width.size + w);
    }
  }
  const int64_t taps = shape.window.taps();
  const int64_t inputs = shape.inputs();
  const int64_t outputs = shape.outputs();
  const int64_t depth = node.in_shape(0)[3];
  const int64_t stride = panels.width(0);
  const bool transposes = gather.transposes_weights;
  const Kernels* kernels = node.kernels();
  const Buffer* weights = node.in(1);
  return node.pack_weights(4 * panels.count() * taps * depth * stride, [&](const Buffer* packed) {
    node.add_stage(
        panels.count() * taps, Work::elements(shape.weight_count()), [=](const Task& task) {
          const int64_t first = panels.first(task.index / taps);
          const int64_t width = panels.width(task.index / taps);
          const float* tap = weights->floats() + tap_in_slot[task.index % taps] * inputs * outputs;
          float* to = packed->floats() + task.index * depth * stride;
          if (transposes) {
            kernels->matrix.transpose(tap + first * outputs, outputs, to, stride, width, depth);
            return;
          }
          kernels->matrix.copy(tap + first, outputs, to, stride, depth, width);
        });
  });
}

void lower_gather(const Gather& gather, const ConvShape& shape, NodeLowering& node) {
  // With fewer pixels, a task would mostly wait for weights, so it takes some of the panels.
  constexpr int64_t kFewestPixels = 48;
  const int64_t depth = node.in_shape(0)[3];
  const int64_t channels = node.out_shape(0)[3];
  const int64_t source_size = element_count(node.in_shape(0)) / shape.batch();
  const int64_t result_size = element_count(node.out_shape(0)) / shape.batch();
  const Panels panels(*node.kernels(), channels);
  const bool stored_in_panels =
      node.in(1)->is_constant && stores_in_panels(node.in_shape(1), node.target());
  if (stored_in_panels && gather.transposes_weights)
    throw std::logic_error("a constant's product has no gradient");
  const Buffer* packed =
      stored_in_panels ? node.in(1) : add_packing_stage(gather, shape, panels, node);
  const int64_t panel_size = shape.window.taps() * depth * panels.width(0);
  const int64_t wanted_parts =
      std::min(node.wanted_tasks(), std::max(pixel_count(node.out_shape(0)) / kFewestPixels,
                                             ceil_div(node.target().threads, panels.count())));
  const auto plan = std::make_shared<const GatherPlan>(gather.height, gather.width, shape.batch(),
                                                       depth, panels.tile.rows, wanted_parts);
  node.count_table_bytes(plan->bytes());
  const Blocks groups = Blocks::split(panels.count(), node.wanted_tasks() / plan->tasks());
  const bool drops_in_cache = gather.epilogue.dropout && groups.count() == 1;
  // A chunk of tiles meets all panels. Meanwhile the next panel is fetched if the weights are
  // many, or else the next chunk's pixels if they lie in order.
  const bool fetches_weights = shape.weight_count() > 300'000;
  const bool fetches_pixels =
      shape.window.taps() == 1 && pixel_count(shape.x) == pixel_count(shape.y);
  const int64_t chunk_tiles = fetches_weights ? 32 : 8;
  const Kernels* kernels = node.kernels();
  const Buffer* source = node.in(0);
  const Buffer* result = node.out(0);

  const auto upcoming_pixels = [=](int64_t first, int64_t count) {
    const auto of = [&](const Buffer* buffer) {
      return buffer != nullptr ? Upcoming{buffer->pixel(first), count * buffer->pixel_stride}
                               : Upcoming{};
    };
    return Lookahead::Stretches{
        of(source), of(result->is_view() ? nullptr : result), of(gather.epilogue.relu_output),
        of(gather.epilogue.at(0, 0).addend != result->floats() ? gather.epilogue.addend : nullptr)};
  };

  node.add_stage(plan->tasks() * groups.count(), node.product_work(), [=](const Task& task) {
    const GatherPlan::Part part = plan->part(task.index % plan->tasks());
    const Range group = groups[task.index / plan->tasks()];
    const int64_t start = part.first_image * result_size;
    const Blocks chunks =
        Blocks::split(std::ssize(part.tiles), ceil_div(std::ssize(part.tiles), chunk_tiles));
    for (int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
      const Range tiles = chunks[chunk];
      Lookahead lookahead;
      if (fetches_pixels) {
        const int64_t last = start / channels + part.tiles[tiles.end() - 1].c[kMaxTileRows - 1];
        lookahead = {upcoming_pixels(last + 1, chunks.size * panels.tile.rows), group.count};
      }
      for (int64_t panel = group.first; panel < group.end(); ++panel) {
        const int64_t first = panels.first(panel);
        const int64_t next_panel = panel + 1 < group.end() ? panel + 1 : group.first;
        kernels->matrix.multiply(
            {.a = source->floats() + part.first_image * source_size,
             .a_row_stride = depth,
             .b = packed->floats() + panel * panel_size,
             .b_stride = panels.width(stored_in_panels ? panel : 0),
             .c = result->pixel(start / channels) + first,
             .c_stride = result->pixel_stride,
             .columns = panels.width(panel),
             .tile_rows = panels.tile.rows,
             .tiles = &part.tiles[tiles.first],
             .tile_count = tiles.count,
             .ranges = plan->ranges(),
             .segments = plan->segments(),
             .epilogue = gather.epilogue.at(start + first, first),
             .upcoming = fetches_weights
                             ? Upcoming{packed->floats() + next_panel * panel_size, panel_size}
                             : lookahead.next()});
      }
    }
    if (drops_in_cache) {
      const Range written{start + part.pixels.first * channels, part.pixels.count * channels};
      DropoutPass{kernels, *gather.epilogue.dropout, result_size}(
          result->floats(), result->floats(), written, task.step);
    }
  });
  if (gather.epilogue.dropout && !drops_in_cache)
    add_dropout_stage(node, *gather.epilogue.dropout, result);
}

}  // namespace

void lower_direct(const op::Conv& op, const ConvShape& shape, NodeLowering& node) {
  overwrite_addend(node, op.epilogue);
  lower_gather({.height = GatherAxis::forward(op.window.height, shape.x[1]),
                .width = GatherAxis::forward(op.window.width, shape.x[2]),
                .transposes_weights = false,
                .epilogue = {op.epilogue, node}},
               shape, node);
}

void lower_direct(const op::ConvGradInput& op, const ConvShape& shape, NodeLowering& node) {
  overwrite_addend(node, op.epilogue);
  lower_gather({.height = GatherAxis::backward(op.window.height, shape.x[1]),
                .width = GatherAxis::backward(op.window.width, shape.x[2]),
                .transposes_weights = true,
                .epilogue = {op.epilogue, node}},
               shape, node);
}

}  // namespace enginebench::cpu
