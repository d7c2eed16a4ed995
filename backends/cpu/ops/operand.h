#pragma once

#include "backends/cpu/ops/node_lowering.h"

namespace enginebench::cpu {

struct alignas(64) Room {
  float values[kPiece];
};

template <typename Body>
void for_each_piece(Range elements, Body body) {
  for (int64_t first = elements.first; first < elements.end(); first += kPiece)
    body(Range{first, std::min(kPiece, elements.end() - first)});
}

// A node's input as a series of elements, whether it is stored, broadcast, has gaps, or is computed
// on demand.
class Operand {
 public:
  Operand(const NodeLowering& node, size_t input) : Operand(node, input, node.in_shape(input)) {}
  Operand(const NodeLowering& node, size_t input, const Shape& broadcast_to)
      : Operand(node.kernels(), node.in(input),
                Strides::of(node.in_shape(input), broadcast_to, node.in(input)->pixel_stride)) {}
  Operand(const Kernels* kernels, const Buffer* buffer, const Strides& strides)
      : kernels_(kernels), buffer_(buffer), strides_(strides) {}

  const Buffer* buffer() const { return buffer_; }
  bool lies_in_a_row() const { return !buffer_->is_on_demand() && strides_.is_contiguous(); }

  // The memory of up to two stored tensors that those elements come from.
  std::array<Upcoming, 2> stretches(Range elements) const;

  void copy(Range elements, float* to) const;
  // Where they are, or else a copy in `room`.
  const float* read(Range elements, float* room) const {
    if (lies_in_a_row()) return buffer_->floats() + elements.first;
    copy(elements, room);
    return room;
  }

 private:
  const Kernels* kernels_;
  const Buffer* buffer_;
  Strides strides_;
};

// Makes an output of what compute(piece, to) gives: now, or whenever a reader asks for a piece.
// `reads` are all the buffers that it needs.
void define_output(NodeLowering& node, size_t output, const std::vector<const Buffer*>& reads,
                   const ComputePiece& compute);

}  // namespace enginebench::cpu
