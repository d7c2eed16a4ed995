// Masks of attention that come in pieces, and what a network that predicts masks has: long means,
// and a loss for each pixel.
#include <cfloat>
#include <cmath>

#include "tools/verify/case_maker.h"

namespace enginebench {
namespace {

// The index's bits choose minus infinity, which leaves the first key alone, and long rows. With
// the lowest float, whole rows may be masked.
void masked_softmax(Maker& m) {
  const Shape shape{m.batch(3), m.between(1, 3), m.between(8, 25),
                    m.index_bit(1) ? m.between(9, 40) : m.between(2, 4)};
  m.made.magnitude = 2;
  m.made.classes = 2;
  const Value scores = m.function("scale", {m.input(shape)}, 1.5F);
  const int64_t open = m.index_bit(0) ? 1 : 0;
  const Value ones = m.apply(
      op::ToFloat{}, {m.graph.add_input({{shape[0], 1, shape[2], shape[3] - open}, DType::i32})});
  const Value lowest = m.apply(op::Constant{m.index_bit(0) ? -INFINITY : -FLT_MAX}, {});
  const Value hidden = m.apply(op::Pad{open, 0}, {ones});
  const Value masked = m.function("add", {m.function("keep_unless", {scores, hidden}),
                                          m.function("keep_where", {lowest, hidden})});
  const Value values = m.input({shape[0], shape[1], shape[3], m.between(1, 9)});
  m.differentiate(m.apply(op::MatMul{}, {m.apply(op::Softmax{}, {masked}), values}));
}

// As in group norm and RMS norm: a mean over the middle of three axes, which is then broadcast.
void long_means(Maker& m) {
  const std::array<Shape, 6> shapes = {{{m.between(2, 9), 1, m.between(33, 300), 1},
                                        {2, 1, m.between(2100, 5000), 1},
                                        {m.between(20, 70), 1, m.between(2, 9), 1},
                                        {2, 1, m.between(2100, 2500), 3},
                                        {2, 1, m.between(260, 600), 40},
                                        {1, 1, m.between(260, 600), 32}}};
  const Shape& shape = shapes[m.index];
  m.made.offset = 1;
  const Value x = m.input(shape);
  const Value mean = m.apply(op::AveragePool{{{}, {shape[2]}}}, {m.function("multiply", {x, x})});
  m.differentiate(m.function("divide", {x, mean}));
}

// Odd cases have logits whose plain exponential overflows. The weight undoes the mean.
void binary_cross_entropy(Maker& m) {
  const Shape shape{m.batch(9), m.index == 4 ? 4099 : m.channels()};
  const Value logits = m.function("scale", {m.input(shape)}, m.index_bit(0) ? 100 : 4);
  const Value target = m.function("abs", {m.graph.add_input({shape})});
  const op::Loss loss{op::LossKind::binary_cross_entropy,
                      static_cast<float>(element_count(shape)) / 64};
  m.differentiate(m.apply(loss, {logits, target}));
}

// Many rows of few classes. The index's bits choose smoothing, and that some pixels are ignored.
void pixel_cross_entropy(Maker& m) {
  m.made.magnitude = m.index < 4 ? 3 : 100;
  m.made.classes = m.one_of({2, 3, 8});
  m.made.lowest_integer = m.index_bit(1) ? -1 : 0;
  const Shape labels{m.batch(2), m.between(65, 300)};
  const Value logits = m.input({labels[0], labels[1], m.made.classes});
  const op::Loss loss{op::LossKind::cross_entropy, static_cast<float>(element_count(labels)) / 4,
                      m.index_bit(0) ? 0.2F : 0};
  m.differentiate(m.apply(loss, {logits, m.graph.add_input({labels, DType::i32})}));
  m.made.sources.clear();  // a finite difference would be lost in the rounding of so large a sum
}

}  // namespace

std::vector<CaseGroup> mask_cases() {
  return {{"masked_softmax", 4, masked_softmax},
          {"long_means", 6, long_means},
          {"binary_cross_entropy", 6, binary_cross_entropy},
          {"pixel_cross_entropy", 6, pixel_cross_entropy}};
}

}  // namespace enginebench
