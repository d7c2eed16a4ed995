#include "backends/cpu/ops/operand.h"

#include <algorithm>

namespace enginebench::cpu {

std::array<Upcoming, 2> Operand::stretches(Range elements) const {
  std::array<Upcoming, 2> found{};
  const auto add = [&](const Buffer& buffer, const auto& add_source) -> void {
    for (const Buffer* source : buffer.sources) add_source(*source, add_source);
    if (buffer.is_on_demand() || buffer.is_view() || buffer.is_scratch ||
        buffer.block.bytes != buffer_->block.bytes)
      return;
    const float* data = buffer.floats() + elements.first;
    found[found[0].data == nullptr || found[0].data == data ? 0 : 1] = {data, elements.count};
  };
  add(*buffer_, add);
  return found;
}

void Operand::copy(Range elements, float* to) const {
  if (buffer_->is_on_demand()) {
    for_each_piece(elements, [&](Range piece) {
      buffer_->compute(piece, to + (piece.first - elements.first));
    });
    return;
  }
  if (strides_.is_contiguous())
    return kernels_->matrix.copy(buffer_->floats() + elements.first, 0, to, 0, 1, elements.count);
  // As many whole rows of the innermost axis as the next axis has left, or else a part of one.
  const int64_t width = strides_.extents[0];
  for (int64_t index = elements.first; index < elements.end();) {
    const int64_t left = elements.end() - index;
    const int64_t columns = std::min(width - index % width, left);
    const int64_t rows =
        columns < width || strides_.axes == 1
            ? 1
            : std::min(left / width, strides_.extents[1] - index / width % strides_.extents[1]);
    const float* from = buffer_->floats() + strides_.offset(index);
    if (strides_.of_axis[0] == 1) {
      kernels_->matrix.copy(from, strides_.of_axis[1], to, width, rows, columns);
    } else if (strides_.of_axis[0] == 0) {
      for (int64_t row = 0; row < rows; ++row)
        std::fill_n(to + row * width, columns, from[row * strides_.of_axis[1]]);
    } else if (strides_.of_axis[1] == 1) {
      kernels_->matrix.transpose(from, strides_.of_axis[0], to, width, columns, rows);
    } else {
      for (int64_t row = 0; row < rows; ++row, from += strides_.of_axis[1]) {
        for (int64_t i = 0; i < columns; ++i) to[row * width + i] = from[i * strides_.of_axis[0]];
      }
    }
    to += rows * columns;
    index += rows * columns;
  }
}

void define_output(NodeLowering& node, size_t output, const std::vector<const Buffer*>& reads,
                   const ComputePiece& compute) {
  const Buffer* y = node.out(output);
  if (y->is_on_demand()) return node.compute_on_demand(output, reads, compute);
  const Shape& shape = node.out_shape(output);
  const int64_t run = y->is_view() ? shape.back() : element_count(shape);
  node.add_range_stage(element_count(shape), 1, [=](Range range, const Task&) {
    for (int64_t first = range.first; first < range.end();) {
      const int64_t count = std::min({kPiece, run - first % run, range.end() - first});
      compute({first, count}, y->pixel(first / run) + first % run);
      first += count;
    }
  });
}

}  // namespace enginebench::cpu
