#include <algorithm>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

// Calls use(its place in x, its place in y, its weight) for each term of a gather.
template <typename Use>
void for_each_tap(const op::Gather& op, const Shape& x, const Shape& y, Use use) {
  const int64_t inner = element_count({y.begin() + op.axis + 1, y.end()});
  const int64_t count = element_count(y);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = i / inner % y[op.axis];
    const int64_t outer = i / inner / y[op.axis];
    for (int64_t tap = position * op.taps; tap < (position + 1) * op.taps; ++tap) {
      if (op.indices[tap] < 0) continue;
      use((outer * x[op.axis] + op.indices[tap]) * inner + i % inner, i,
          op.weights.empty() ? 1.0 : op.weights[tap]);
    }
  }
}

}  // namespace

void run(const op::Concat& /*op*/, const Call& call) {
  const int64_t channels = call.out[0].shape.back();
  int64_t first = 0;
  for (const Tensor& part : call.in) {
    const int64_t count = part.shape.back();
    for (int64_t i = 0; i < std::ssize(part.floats()); ++i) {
      call.out[0].floats()[i / count * channels + first + i % count] = part.floats()[i];
    }
    first += count;
  }
}

void run(const op::Slice& op, const Call& call) {
  const auto y = call.out[0].floats();
  const int64_t channels = call.in[0].shape.back();
  for (int64_t i = 0; i < std::ssize(y); ++i)
    y[i] = call.in[0].floats()[i / op.count * channels + op.first + i % op.count];
}

void run(const op::Pad& op, const Call& call) {
  const auto x = call.in[0].floats();
  const int64_t count = call.in[0].shape.back();
  std::ranges::fill(call.out[0].floats(), 0.0F);
  for (int64_t i = 0; i < std::ssize(x); ++i)
    call.out[0].floats()[i / count * call.out[0].shape.back() + op.before + i % count] = x[i];
}

void run(const op::Gather& op, const Call& call) {
  const auto x = call.in[0].floats();
  std::vector<double> sums(call.out[0].floats().size());
  for_each_tap(op, call.in[0].shape, call.out[0].shape,
               [&](int64_t from, int64_t to, double weight) { sums[to] += weight * x[from]; });
  std::ranges::copy(sums, call.out[0].floats().begin());
}

void run(const op::GatherGrad& op, const Call& call) {
  const auto dy = call.in[0].floats();
  std::vector<double> sums(call.out[0].floats().size());
  for_each_tap(op.gather, call.out[0].shape, call.in[0].shape,
               [&](int64_t from, int64_t to, double weight) { sums[from] += weight * dy[to]; });
  std::ranges::copy(sums, call.out[0].floats().begin());
}

void run(const op::Reorder& /*op*/, const Call& call) { run(op::Reshape{}, call); }

void run(const op::Reshape& /*op*/, const Call& call) {
  std::ranges::copy(call.in[0].bytes, call.out[0].bytes.begin());
}

void run(const op::Transpose& op, const Call& call) {
  const Shape& shape = call.in[0].shape;
  const auto x = call.in[0].floats();
  Shape place(shape.size());
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    int64_t rest = i;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      place[axis] = rest % shape[axis];
    int64_t index = 0;
    for (const int64_t axis : op.order) index = index * shape[axis] + place[axis];
    call.out[0].floats()[index] = x[i];
  }
}

void run(const op::Embedding& /*op*/, const Call& call) {
  const auto y = call.out[0].floats();
  const int64_t width = call.in[1].shape[1];
  for (int64_t i = 0; i < std::ssize(y); ++i) {
    const int64_t id = call.in[0].as<int32_t>()[i / width];
    y[i] = id >= 0 && id < call.in[1].shape[0] ? call.in[1].floats()[id * width + i % width] : 0;
  }
}

void run(const op::EmbeddingGrad& op, const Call& call) {
  const auto dy = call.in[1].floats();
  const int64_t width = call.out[0].shape[1];
  std::vector<double> sums(op.rows * width);
  for (int64_t i = 0; i < std::ssize(dy); ++i) {
    const int64_t id = call.in[0].as<int32_t>()[i / width];
    if (id >= 0 && id < op.rows && id != op.padding_id) sums[id * width + i % width] += dy[i];
  }
  std::ranges::copy(sums, call.out[0].floats().begin());
}

}  // namespace enginebench::reference
