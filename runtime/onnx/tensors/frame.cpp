#include "runtime/onnx/tensors/frame.h"

#include <algorithm>

namespace enginebench::onnx::importer {
namespace {

Shape own_shape(const Tensor& x, int64_t own_axes) {
  const Shape shape = x.shape();
  return {shape.end() - own_axes, shape.end()};
}

Factors outer_factors(const Tensor& x, int64_t own_axes) {
  return flattened({x.layout.begin(), x.layout.end() - own_axes});
}

auto weight_in_layout(const Tensor& x) {
  Factors stored = flattened(x.layout);
  std::erase_if(stored, std::mem_fn(&Factor::repeats));
  return std::tuple(x.is_batched, !x.is_constant(), element_count(sizes_of(stored)));
}

// By falling stride. A part that the leader repeats stays behind its neighbour in the file.
Axes memory_order(const Factors& parts, const Factors& of_leader) {
  Axes order;
  std::vector<int64_t> strides(parts.size());
  int64_t stride = Factor::kBatch;
  for (size_t part = 0; part < parts.size(); ++part) {
    if (parts[part].repeats() || parts[part].is_batch()) continue;
    strides[part] = stride = of_leader[part].repeats() ? stride : of_leader[part].stride;
    order.push_back(static_cast<int64_t>(part));
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](int64_t part) { return strides[part]; });
  return order;
}

}  // namespace

Shape broadcast(const Shape& a, const Shape& b) {
  Shape shape = a.size() > b.size() ? a : b;
  const Shape& other = a.size() > b.size() ? b : a;
  auto size = shape.end() - std::ssize(other);
  for (const int64_t each : other) {
    if (*size != each && *size != 1 && each != 1)
      throw bad_input("the shapes {} and {} do not fit each other", to_string(a), to_string(b));
    if (each != 1) *size = each;
    ++size;
  }
  return shape;
}

Frame::Frame(std::vector<Tensor> tensors, int64_t own_axes) : operands_(std::move(tensors)) {
  for (const Tensor& x : operands_) {
    const Shape shape = x.shape();
    if (x.rank() < own_axes) throw bad_input("{} has too few axes", to_string(shape));
    if (std::ranges::any_of(flattened({x.layout.end() - own_axes, x.layout.end()}),
                            &Factor::is_batch))
      throw MixesExamples(true);
    file_shape_ = broadcast(file_shape_, {shape.begin(), shape.end() - own_axes});
  }
  for (Tensor& x : operands_) x = expand(x, joined(file_shape_, own_shape(x, own_axes)));
  leader_ = std::ranges::max_element(operands_, {}, weight_in_layout) - operands_.begin();

  // The outer axes are split until each operand has one stride in each part. The first pass finds
  // all splits, and the second gives them to the operands that came early.
  Shape sizes = sizes_of(outer_factors(operands_[leader_], own_axes));
  for (int pass = 0; pass < 2; ++pass) {
    for (Tensor& x : operands_) {
      x = reshape(x, joined(sizes, own_shape(x, own_axes)));
      sizes = sizes_of(outer_factors(x, own_axes));
    }
  }
  for (Tensor& x : operands_) x = x.is_constant() ? compacted(x) : x;

  const Factors of_leader = outer_factors(operands_[leader_], own_axes);
  parts_ = of_leader;
  for (const Tensor& x : operands_) {
    const Factors factors = outer_factors(x, own_axes);
    for (size_t part = 0; part < parts_.size(); ++part) {
      const bool is_batch = parts_[part].is_batch();
      if (x.is_batched && factors[part].is_batch() != is_batch) throw MixesExamples(true);
      if (!x.is_batched && is_batch && !factors[part].repeats()) throw MixesExamples();
      if (parts_[part].repeats()) parts_[part] = factors[part];
    }
  }

  order_ = memory_order(parts_, of_leader);
  for (const int64_t part : order_) outer_.push_back(parts_[part].size);
  for (Tensor& x : operands_) {
    Layout layout;
    for (const int64_t part : order_) layout.push_back(x.layout[part]);
    layout.insert(layout.end(), x.layout.end() - own_axes, x.layout.end());
    x = x.with_layout(layout);
  }
}

int64_t Frame::axes_before_own(size_t operand) const {
  const Layout& layout = operands_[operand].layout;
  const Factors& own = layout.at(outer_.size());
  int64_t count = std::ssize(outer_);
  while (count > 0 && !own.empty() && layout[count - 1][0].stride < own.back().stride) --count;
  return count;
}

Tensor Frame::view(Value y, const Shape& shape) const {
  return {.builder = operands_[0].builder,
          .type = operands_[0].type,
          .layout = contiguous(shape),
          .value = y,
          .is_batched = is_batched()};
}

Tensor Frame::result(const Tensor& y) const {
  Layout layout;
  for (const Factor& part : parts_) layout.push_back({part});
  for (size_t axis = 0; axis < order_.size(); ++axis) layout[order_[axis]] = y.layout[axis];
  layout.insert(layout.end(), y.layout.begin() + std::ssize(order_), y.layout.end());
  const Shape shape = joined(file_shape_, own_shape(y, y.rank() - std::ssize(order_)));
  Tensor whole = reshape(y.with_layout(layout), shape);
  whole.origin = nullptr;
  whole.name = {};
  return whole;
}

}  // namespace enginebench::onnx::importer
