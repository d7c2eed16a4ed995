#include "backends/cuda/libraries/product.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/graph/op_traits.h"
#include "core/passes/element_types.h"

namespace enginebench::cuda {
namespace {

constexpr int64_t kMiB = 1 << 20;

SlidingAxis axis_of(int64_t cells, const WindowAxis& axis) {
  return {static_cast<int>(cells),           static_cast<int>(axis.output_extent(cells)),
          static_cast<int>(axis.size),       static_cast<int>(axis.stride),
          static_cast<int>(axis.pad_before), static_cast<int>(axis.dilation)};
}

// Padding that no window reaches does not matter, and more engines take it when it is symmetric.
void prefer_symmetric_padding(int64_t cells, WindowAxis& axis) {
  WindowAxis symmetric = axis;
  symmetric.pad_after = axis.pad_before;
  if (symmetric.fits(cells) && symmetric.output_extent(cells) == axis.output_extent(cells))
    axis = symmetric;
}

// Returns how many cells that adds in front.
int64_t turn_uneven_padding_into_cells(int64_t& cells, WindowAxis& axis) {
  const int64_t even = std::min(axis.pad_before, axis.pad_after);
  const int64_t in_front = axis.pad_before - even;
  cells += in_front + axis.pad_after - even;
  axis.pad_before = axis.pad_after = even;
  return in_front;
}

Matrices dense_matrices(Direction direction, const Shape& x, const Shape& y) {
  const int64_t rows = pixel_count(y);
  const int64_t inputs = element_count(x) / rows;
  if (direction == Direction::forward) return {1, rows, y.back(), inputs, false, true};
  if (direction == Direction::grad_input) return {1, rows, inputs, y.back(), false, false};
  return {1, y.back(), inputs, rows, true, false};
}

Matrices batched_matrices(const op::MatMul& op, const Shape& a, const Shape& y) {
  const int64_t rows = y[y.size() - 2];
  return {pixel_count(y) / rows, rows,           y.back(), element_count(a) / pixel_count(y),
          op.transposes_a,       op.transposes_b};
}

}  // namespace

Sliding sliding_of(DType element, const Shape& x, const Window& window) {
  return {element, x[0], x[3], axis_of(x[1], window.height), axis_of(x[2], window.width)};
}

Product::Product(const Graph& graph, const Node& node, Precision precision)
    : precision(precision), x(graph.shape(node.inputs[0])), y(graph.shape(node.outputs[0])) {
  if (is_one_of<op::DenseGradInput, op::ConvGradInput>(node.op)) {
    direction = Direction::grad_input;
    std::swap(x, y);
  } else if (is_one_of<op::DenseGradWeights, op::ConvGradWeights>(node.op)) {
    direction = Direction::grad_weights;
    y = graph.shape(node.inputs[1]);
  }
  std::visit(
      [&]<typename Op>(const Op& op) {
        if constexpr (requires { op.groups; }) {
          window = op.window;
          groups = op.groups;
        } else if constexpr (std::is_same_v<Op, op::MatMul>) {
          matrices = batched_matrices(op, x, y);
        } else {
          matrices = dense_matrices(direction, x, y);
        }
      },
      node.op);
  if (matrices) return;
  prefer_symmetric_padding(x[1], window.height);
  prefer_symmetric_padding(x[2], window.width);
}

bool Product::is_depthwise() const {
  return groups > 1 && groups == x[3] && groups == y[3] && window.taps() <= Depthwise::kMostTaps &&
         pixel_count(y) <= Depthwise::kMostPixels;
}

std::optional<Product> Product::as_matrices() const {
  if (matrices) return *this;
  if (groups > 1 || window != Window{}) return std::nullopt;
  Product dense = *this;
  dense.matrices = dense_matrices(direction, x, y);
  return dense;
}

Product Product::with_more_outputs(int64_t count) const {
  Product wider = *this;
  wider.y.back() += count;
  wider.matrices = dense_matrices(direction, x, wider.y);
  return wider;
}

Product Product::without_stride() const {
  Product dense = *this;
  dense.x = {y[0], y[1], y[2], x[3]};
  dense.window = {};
  return dense;
}

Product Product::with_even_padding() const {
  Product even = *this;
  even.top += turn_uneven_padding_into_cells(even.x[1], even.window.height);
  even.left += turn_uneven_padding_into_cells(even.x[2], even.window.width);
  return even;
}

Product Product::with_input_channels(int64_t count) const {
  Product wider = *this;
  wider.x[3] = count;
  return wider;
}

Product Product::with_channels_first() const {
  Product turned = *this;
  turned.channels_first = true;
  return turned;
}

std::array<Images, 3> Product::images() const {
  const auto framed = [&](const Shape& shape, int64_t row = 0, int64_t column = 0) {
    return Images{shape[0], {shape[1], shape[2], shape[3], row, column, channels_first}};
  };
  const Images of_x = framed(x, top, left);
  if (direction == Direction::forward) return {of_x, framed(weight_shape()), framed(y)};
  if (direction == Direction::grad_input) return {framed(y), framed(weight_shape()), of_x};
  return {of_x, framed(y), framed(weight_shape())};
}

Shape Product::weight_shape() const {
  return {y[3], window.height.size, window.width.size, x[3] / groups};
}

Sliding Product::sliding() const { return sliding_of(activation_type(precision), x, window); }

int64_t Product::multiply_accumulates() const {
  if (matrices) return matrices->batch * matrices->rows * matrices->columns * matrices->depth;
  return pixel_count(y) * element_count(weight_shape());
}

int64_t Product::operand_bytes() const {
  const int64_t elements =
      matrices ? matrices->batch * (matrices->rows * matrices->columns +
                                    (matrices->rows + matrices->columns) * matrices->depth)
               : element_count(x) + element_count(y) + element_count(weight_shape());
  return size_of(activation_type(precision)) * elements;
}

int64_t Product::moved_bytes() const {
  if (matrices || direction == Direction::grad_input) return operand_bytes();
  const int64_t read_cells =
      std::min(x[1], y[1] * window.height.size) * std::min(x[2], y[2] * window.width.size);
  return operand_bytes() -
         x[0] * (x[1] * x[2] - read_cells) * x[3] * size_of(activation_type(precision));
}

bool Product::is_at_least(int64_t elements) const {
  return operand_bytes() / size_of(activation_type(precision)) >= elements;
}

// For the parts of a split sum.
int64_t Product::least_scratch_bytes() const { return std::min(256 * operand_bytes(), 32 * kMiB); }

int64_t Product::scratch_bytes() const {
  // Some engines pad or transpose their operands.
  const int64_t for_copies = std::min(3 * operand_bytes(), operand_bytes() + 512 * kMiB);
  return least_scratch_bytes() + (matrices ? 0 : for_copies);
}

std::string Product::describe() const {
  constexpr std::array<std::string_view, 3> kDirections = {"", "input gradient of the ",
                                                           "weight gradient of the "};
  const auto text = [](const WindowAxis& axis) {
    return fmt::format("{}/{} pad {},{}{}", axis.size, axis.stride, axis.pad_before, axis.pad_after,
                       axis.dilation > 1 ? fmt::format(" dilated {}", axis.dilation) : "");
  };
  const std::string kind =
      matrices
          ? fmt::format("product A{} B{}{}", matrices->transposes_a ? "'" : "",
                        matrices->transposes_b ? "'" : "",
                        matrices->batch > 1 ? fmt::format(" of {} pairs", matrices->batch) : "")
          : fmt::format("convolution {} by {}{}", text(window.height), text(window.width),
                        groups > 1 ? fmt::format(" in {} groups", groups) : "");
  return fmt::format("{}{} {} from {} to {}", kDirections[static_cast<size_t>(direction)],
                     name_of(precision), kind, to_string(x), to_string(y));
}

}  // namespace enginebench::cuda
