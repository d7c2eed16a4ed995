#include <memory>

#include "backends/cpu/ops/cache_hints.h"
#include "backends/cpu/ops/conv.h"
#include "backends/cpu/ops/gather_plan.h"
#include "backends/cpu/ops/pairs.h"
#include "backends/cpu/ops/shared_stages.h"
#include "backends/cpu/weight_layout.h"

namespace enginebench::cpu {
namespace {

// A convolution or its input gradient: the node's first input, gathered into its first output.
struct Gather {
  GatherAxis height;
  GatherAxis width;
  bool transposes_weights;
  bool in_pairs;
  BoundEpilogue epilogue;
};

// The panels of each group's result channels, one group after another.
struct GroupPanels : Panels {
  GroupPanels(const NodeLowering& node, int64_t group_count)
      : Panels(*node.kernels(), node.out_shape(0)[3] / group_count),
        groups(group_count),
        depth(node.in_shape(0)[3] / group_count) {}

  int64_t total() const { return groups * count(); }
  int64_t group_of(int64_t panel) const { return panel / count(); }
  Range in_group(int64_t panel) const { return {first(panel % count()), width(panel % count())}; }
  int64_t first_channel(int64_t panel) const {
    return group_of(panel) * columns + in_group(panel).first;
  }

  Range channels_of(Range some) const {
    const int64_t first = first_channel(some.first);
    return {first, first_channel(some.end()) - first};
  }

  int64_t groups;
  int64_t depth;  // the source channels of a group
};

// Copies the weights to [panel][height slot][width slot][source channel, or pair of them][column].
const Buffer* add_packing_stage(const Gather& gather, const ConvShape& shape,
                                const GroupPanels& panels, bool from_panels, NodeLowering& node) {
  std::vector<int64_t> tap_in_slot;
  for (const int64_t h : gather.height.tap_in_slot) {
    for (const int64_t w : gather.width.tap_in_slot) {
      tap_in_slot.push_back(h * shape.window.width.size + w);
    }
  }
  const int64_t taps = shape.window.taps();
  const int64_t tap_size = shape.weight_count() / taps;
  const int64_t outputs = shape.outputs();
  const int64_t depth = panels.depth;
  const int64_t stride = panels.width(0);
  const bool transposes = gather.transposes_weights;
  const Kernels* kernels = node.kernels();
  const Panels stored(*kernels, outputs);
  const Buffer* weights = node.in(1);

  const bool in_pairs = gather.in_pairs;
  const int64_t slot_size = (in_pairs ? pairs_in(depth) : depth) * stride;
  const ThreadScratch unpaired = node.thread_scratch(in_pairs ? depth * stride : 0);

  return node.pack_weights(4 * panels.total() * taps * slot_size, [&](const Buffer* packed) {
    node.add_stage(
        panels.total() * taps, Work::elements(shape.weight_count()), [=](const Task& task) {
          const int64_t panel = task.index / taps;
          const auto [first, width] = panels.in_group(panel);
          const float* tap = weights->floats() + tap_in_slot[task.index % taps] * tap_size;
          float* slot = packed->floats() + task.index * slot_size;
          float* to = in_pairs ? unpaired.of(task) : slot;
          if (transposes && from_panels) {
            for (int64_t row = 0; row < depth; ++row) {
              const Panels::Column from =
                  stored.column(panels.group_of(panel) * depth + row, panels.columns);
              kernels->matrix.copy(tap + from.start + first * from.stride, from.stride,
                                   to + row * stride, 1, width, 1);
            }
          } else if (transposes) {
            kernels->matrix.transpose(tap + first * outputs + panels.group_of(panel) * depth,
                                      outputs, to, stride, width, depth);
          } else if (!from_panels) {
            kernels->matrix.copy(tap + panels.first_channel(panel), outputs, to, stride, depth,
                                 width);
          } else {
            for (int64_t column = 0; column < width; ++column) {
              const Panels::Column from =
                  stored.column(panels.first_channel(panel) + column, depth);
              kernels->matrix.copy(tap + from.start, from.stride, to + column, stride, depth, 1);
            }
          }
          if (in_pairs) kernels->bf16.interleave(rows_at(to, stride), {depth, width}, slot, stride);
        });
  });
}

// What a 1x1 convolution reads and writes for those pixels.
Lookahead::Stretches stretches_of(Range pixels, const Operand& source, const Buffer* result,
                                  const BoundEpilogue& epilogue) {
  const auto of = [&](const Buffer* buffer) {
    return buffer != nullptr && !buffer->is_view()
               ? stretch_of(*buffer, {pixels.first * buffer->pixel_stride,
                                      pixels.count * buffer->pixel_stride})
               : Upcoming{};
  };
  const int64_t channels = source.buffer()->pixel_stride;
  const auto [first, second] = source.stretches({pixels.first * channels, pixels.count * channels});
  return {first, second, of(result), of(epilogue.relu_output),
          of(result->parent == nullptr ? epilogue.addend : nullptr)};
}

// A gather's source as the tile kernel reads it, in floats or in pairs.
class GatherSource {
 public:
  GatherSource(const Gather& gather, const GroupPanels& panels, int64_t most_pixels,
               NodeLowering& node)
      : operand_(node, 0),
        channels_(node.in_shape(0)[3]),
        depth_(gather.in_pairs ? pairs_in(panels.depth) : panels.depth),
        pixel_size_(panels.groups * depth_),
        in_pairs_(gather.in_pairs),
        paired_(in_pairs_ && panels.depth % 2 != 0 ? add_paired_rows(node, panels.depth) : nullptr),
        room_(node.thread_scratch(node.in(0)->is_on_demand() ? most_pixels * pixel_size_ : 0)) {}

  const Operand& operand() const { return operand_; }
  // In floats, of a group and of a pixel.
  int64_t depth() const { return depth_; }
  int64_t pixel_size() const { return pixel_size_; }

  const float* read(Range pixels, const Task& task) const {
    if (paired_ != nullptr) return paired_->floats() + pixels.first * pixel_size_;
    const Range elements{pixels.first * channels_, pixels.count * channels_};
    return in_pairs_ ? operand_.read_bf16(elements, room_.of(task))
                     : operand_.read(elements, room_.of(task));
  }

 private:
  Operand operand_;
  int64_t channels_;
  int64_t depth_;
  int64_t pixel_size_;
  bool in_pairs_;
  const Buffer* paired_;
  ThreadScratch room_;
};

// Pixels without sums get only the epilogue, which passes over their channels in order.
void finish_unreached(const Kernels& kernels, std::span<const Tile> tiles, int64_t first_pixel,
                      Range some, int64_t channels, const BoundEpilogue& epilogue,
                      const Buffer& result) {
  constexpr int64_t kColumns = kPiece / kMaxTileRows;
  for (const Tile& tile : tiles) {
    for (int64_t first = some.first; first < some.end(); first += kColumns) {
      const int64_t columns = std::min(kColumns, some.end() - first);
      Room zeros;
      std::fill_n(zeros.values, tile.rows * columns, 0.0F);
      const Rows to = result.rows(first_pixel * result.pixel_stride + first, result.pixel_stride);
      kernels.bf16.finish(rows_at(zeros.values, columns),
                          epilogue.into(to, first_pixel * channels + first, first, channels),
                          {tile.rows, columns, tile.c});
    }
  }
}

void lower_gather(const Gather& gather, const ConvShape& shape, NodeLowering& node) {
  // With fewer pixels, a task would mostly wait for weights, so it takes some of the panels.
  constexpr int64_t kFewestPixels = 48;
  const int64_t channels = node.out_shape(0)[3];
  const int64_t source_pixels = pixel_count(node.in_shape(0)) / shape.batch();
  const int64_t result_size = element_count(node.out_shape(0)) / shape.batch();
  const GroupPanels panels(node, shape.groups);
  const bool stored_in_panels =
      node.in(1)->is_constant && stores_in_panels(node.in_shape(1), node.target());
  const bool is_packed =
      stored_in_panels && shape.groups == 1 && !gather.transposes_weights && !gather.in_pairs;
  const Buffer* packed =
      is_packed ? node.in(1) : add_packing_stage(gather, shape, panels, stored_in_panels, node);

  // A chunk of tiles meets all panels. Meanwhile the next panel is fetched if the weights are
  // many, or else the next chunk's pixels if they lie in order.
  const bool fetches_weights =
      shape.weight_count() > (node.in(1)->is_constant ? element_count(node.out_shape(0)) : 300'000);
  const bool fetches_pixels = shape.window == Window{};
  const int64_t chunk_tiles = fetches_weights ? 32 : 8;
  const GatherSource source(gather, panels, chunk_tiles * panels.tile.rows, node);
  const int64_t panel_size = shape.window.taps() * source.depth() * panels.width(0);

  const int64_t wanted_parts =
      std::min(node.wanted_tasks(), std::max(pixel_count(node.out_shape(0)) / kFewestPixels,
                                             ceil_div(node.target().threads, panels.total())));
  const auto plan = std::make_shared<const GatherPlan>(gather.height, gather.width, shape.batch(),
                                                       source.pixel_size(), shape.groups,
                                                       panels.tile.rows, wanted_parts);
  node.count_table_bytes(plan->bytes());
  // Each share computes a source on demand again.
  const int64_t wanted_tasks =
      node.in(0)->is_on_demand() ? std::min<int64_t>(node.wanted_tasks(), 2 * node.target().threads)
                                 : node.wanted_tasks();
  const Blocks shares = Blocks::split(panels.total(), wanted_tasks / plan->tasks());
  const bool drops_in_cache = gather.epilogue.dropout && shares.count() == 1 && !gather.in_pairs;
  const bool offers = !gather.epilogue.dropout && shares.count() == 1;
  if (offers) node.offer_pixels(plan->tasks());
  const Kernels* kernels = node.kernels();
  const Buffer* result = node.out(0);

  node.add_stage(plan->tasks() * shares.count(), node.product_work(), [=](const Task& task) {
    // A thread's tasks are neighbours. So it keeps to its weights if they are many, or else to the
    // pixels that it has from the layer before.
    const GatherPlan::Part part =
        plan->part(fetches_weights ? task.index % plan->tasks() : task.index / shares.count());
    const Range share =
        shares[fetches_weights ? task.index / plan->tasks() : task.index % shares.count()];
    const int64_t start = part.first_image * result_size;
    finish_unreached(*kernels, part.unreached, start / channels, panels.channels_of(share),
                     channels, gather.epilogue, *result);
    const Blocks chunks =
        Blocks::split(std::ssize(part.tiles), ceil_div(std::ssize(part.tiles), chunk_tiles));
    for (int64_t chunk = 0; !part.tiles.empty() && chunk < chunks.count(); ++chunk) {
      const Range tiles = chunks[chunk];
      // Of a 1x1 convolution, the chunk's pixels. Any other reads a stored source.
      const int64_t first_pixel = fetches_pixels ? part.tiles[tiles.first].c[0] : 0;
      const int64_t end_pixel = part.tiles[tiles.end() - 1].c[kMaxTileRows - 1] + 1;
      const float* pixels =
          source.read({part.first_image * source_pixels + first_pixel, end_pixel - first_pixel},
                      task) -
          first_pixel * source.pixel_size();
      Lookahead lookahead;
      if (fetches_pixels) {
        lookahead = {stretches_of({start / channels + end_pixel, chunks.size * panels.tile.rows},
                                  source.operand(), result, gather.epilogue),
                     share.count};
      }
      for (int64_t panel = share.first; panel < share.end(); ++panel) {
        const int64_t first = panels.first_channel(panel);
        const int64_t next_panel = panel + 1 < share.end() ? panel + 1 : share.first;
        Product product{
            .a = pixels + panels.group_of(panel) * source.depth(),
            .a_row_stride = source.pixel_size(),
            .b = packed->floats() + panel * panel_size,
            .b_stride = panels.width(is_packed ? panel : 0),
            .columns = panels.in_group(panel).count,
            .tile_rows = panels.tile.rows,
            .tiles = &part.tiles[tiles.first],
            .tile_count = tiles.count,
            .ranges = plan->ranges(),
            .segments = plan->segments(),
            .upcoming = fetches_weights
                            ? Upcoming{packed->floats() + next_panel * panel_size, panel_size}
                            : lookahead.next()};
        const int64_t corner = start / channels * result->pixel_stride + first;
        if (gather.in_pairs) {
          kernels->bf16.multiply(product,
                                 gather.epilogue.into(result->rows(corner, result->pixel_stride),
                                                      start + first, first, channels));
          continue;
        }
        product.c = result->floats() + corner;
        product.c_stride = result->pixel_stride;
        product.epilogue = gather.epilogue.at(start + first, first);
        kernels->matrix.multiply(product);
      }
      if (offers && fetches_pixels)
        result->show_pixels({start / channels + first_pixel, end_pixel - first_pixel}, task.index);
    }
    if (offers && !fetches_pixels)
      result->show_pixels({start / channels + part.pixels.first, part.pixels.count}, task.index);
    if (drops_in_cache) {
      const Range written{start + part.pixels.first * channels, part.pixels.count * channels};
      float* values = result->floats() + written.first;
      DropoutPass{kernels, *gather.epilogue.dropout, result_size}(values, values, written,
                                                                  task.step);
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
                .in_pairs = multiplies_in_bf16(node),
                .epilogue = {op.epilogue, node}},
               shape, node);
}

void lower_direct(const op::ConvGradInput& op, const ConvShape& shape, NodeLowering& node) {
  overwrite_addend(node, op.epilogue);
  if (!node.in(1)->is_constant && !node.is_in_bf16() && lower_both_gradients(op, shape, node))
    return;
  lower_gather({.height = GatherAxis::backward(op.window.height, shape.x[1]),
                .width = GatherAxis::backward(op.window.width, shape.x[2]),
                .transposes_weights = true,
                .in_pairs = multiplies_in_bf16(node),
                .epilogue = {op.epilogue, node}},
               shape, node);
}

}  // namespace enginebench::cpu
