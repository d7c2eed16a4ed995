#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "backends/cpu/ops/lowerings.h"
#include "backends/cpu/ops/shared_stages.h"
#include "core/error.h"
#include "core/passes/chains.h"

namespace enginebench::cpu {
namespace {

// A chain runs link by link over this many elements, which stay in the L1 cache.
constexpr int64_t kChainPiece = 512;

struct ChainInput {
  // The operand's values for those elements of the result, copied to `room` unless they lie in a
  // row.
  const float* values(Range range, float* room) const {
    if (strides.is_contiguous()) return buffer->floats() + range.first;
    const int64_t stride = strides.of_axis[0];
    float* to = room;
    for (int64_t index = range.first; index < range.end();) {
      const int64_t count =
          std::min(strides.extents[0] - index % strides.extents[0], range.end() - index);
      const float* from = buffer->floats() + strides.offset(index);
      if (stride == 1) {
        to = std::copy_n(from, count, to);
      } else {
        for (int64_t i = 0; i < count; ++i) *to++ = from[i * stride];
      }
      index += count;
    }
    return room;
  }

  const Buffer* buffer;
  Strides strides;
};

}  // namespace

void lower(const op::Constant& op, NodeLowering& node) {
  node.add_stage(1, {}, [op, y = node.out(0)](const Task&) { *y->floats() = op.value; });
}

void lower(const op::Convert& op, NodeLowering& node) {
  node.add_range_stage(
      element_count(node.out_shape(0)), 1,
      [op, kernels = node.kernels(), x = node.in(0), y = node.out(0)](Range range, const Task&) {
        kernels->elementwise.convert(x->as<uint8_t>() + range.first, y->floats() + range.first,
                                     range.count, op.divisor, op.offset);
      });
}

void lower(const op::Cast& /*op*/, NodeLowering& /*node*/) {
  throw unavailable("the CPU runs no 16-bit type; use --precision=fp32");
}

void lower(const op::Elementwise& op, NodeLowering& node) { lower(as_chain(op, DType::f32), node); }

void lower(const op::Chain& op, NodeLowering& node) {
  std::vector<ChainInput> inputs(node.input_count());
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = {node.in(i),
                 Strides::of(node.in_shape(i), node.out_shape(0), node.in(i)->pixel_stride)};
  std::array<const Buffer*, op::Chain::kMostLinks> outputs{};
  for (const op::Chain::Link& link : op.links) {
    if (link.output >= 0) outputs.at(link.output) = node.out(link.output);
  }
  const Kernels* kernels = node.kernels();
  node.add_range_stage(element_count(node.out_shape(0)), 1, [=](Range range, const Task&) {
    constexpr int kSources = op::Chain::kMostInputs + op::Chain::kMostLinks;
    alignas(64) float room[kSources][kChainPiece];
    const float* sources[kSources];
    for (int64_t first = range.first; first < range.end(); first += kChainPiece) {
      const Range piece{first, std::min(kChainPiece, range.end() - first)};
      size_t next = 0;
      for (; next < inputs.size(); ++next) sources[next] = inputs[next].values(piece, room[next]);
      for (const op::Chain::Link& link : op.links) {
        float* result = link.output >= 0 ? outputs[link.output]->floats() + first : room[next];
        const float* operands[4];
        for (int i = 0; i < 4; ++i)
          operands[i] = link.sources[i] >= 0 ? sources[link.sources[i]] : result;
        kernels->elementwise.formula(link.op.function.row(), link.op.formula, operands,
                                     link.op.constant, result, piece.count);
        sources[next++] = result;
      }
    }
  });
}

// Blocks of rows are summed apart, which gives the threads work and keeps each float sum short.
void lower(const op::SumTo& op, NodeLowering& node) {
  const SummedAxes axes(node.in_shape(0), op.shape);
  const Blocks blocks{axes.count, std::max<int64_t>(256, std::llround(std::sqrt(axes.count)))};
  const auto add_sums = [&](const Buffer* from, Blocks rows, const Buffer* to) {
    node.add_range_stage(
        axes.outer * rows.count(), rows[0].count * axes.inner,
        [=, kernels = node.kernels()](Range range, const Task&) {
          for (int64_t i = range.first; i < range.end(); ++i) {
            const Range some = rows[i % rows.count()];
            kernels->matrix.sum_rows(
                from->floats() + (i / rows.count() * rows.total + some.first) * axes.inner,
                axes.inner, some.count, axes.inner, to->floats() + i * axes.inner, false);
          }
        });
  };
  if (blocks.count() == 1) return add_sums(node.in(0), blocks, node.out(0));
  const Buffer* partial = node.scratch(axes.outer * blocks.count() * axes.inner);
  add_sums(node.in(0), blocks, partial);
  add_sums(partial, {blocks.count(), blocks.count()}, node.out(0));
}

void lower(const op::Dropout& op, NodeLowering& node) { add_dropout_stage(node, op, node.in(0)); }

}  // namespace enginebench::cpu
