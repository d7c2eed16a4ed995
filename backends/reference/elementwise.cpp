#include <algorithm>
#include <array>
#include <stdexcept>

#include "backends/reference/operations.h"
#include "core/random.h"
#include "core/truncation.h"

namespace enginebench::reference {
namespace {

template <typename Element>
void fill_output(const Call& call, Element element) {
  const std::span<float> y = call.out[0].floats();
  for (size_t i = 0; i < y.size(); ++i) y[i] = static_cast<float>(element(i));
}

// Where an operand that is broadcast to `result` has that element. It shares no code with the
// other backends' strides.
int64_t broadcast_index(const Shape& operand, const Shape& result, int64_t index) {
  int64_t found = 0;
  int64_t step = 1;
  for (size_t back = 1; back <= operand.size(); ++back) {
    const int64_t extent = operand[operand.size() - back];
    found += index % extent * step;
    step *= extent;
    index /= result[result.size() - back];
  }
  return found;
}

}  // namespace

void run(const op::Constant& op, const Call& call) { call.out[0].floats()[0] = op.value; }

void run(const op::Convert& op, const Call& call) {
  const auto bytes = call.in[0].as<uint8_t>();
  fill_output(call, [&](size_t i) { return bytes[i] / double{op.divisor} + op.offset; });
}

void run(const op::Cast& /*op*/, const Call& call) {
  std::ranges::copy(call.in[0].floats(), call.out[0].floats().begin());
}

void run(const op::ToFloat& /*op*/, const Call& call) {
  fill_output(call, [&](size_t i) { return call.in[0].as<int32_t>()[i]; });
}

void run(const op::ToInteger& /*op*/, const Call& call) {
  std::ranges::transform(call.in[0].floats(), call.out[0].as<int32_t>().begin(), truncated);
}

void run(const op::Elementwise& op, const Call& call) {
  const std::vector<int> places = op.function.input_places(op.formula);
  const Tensor& result = call.out[0];
  with_formula<DoubleMath>(op.function.row(), op.formula, [&](auto formula) {
    fill_output(call, [&](size_t index) {
      std::array<double, 4> at{};
      for (size_t i = 0; i < places.size(); ++i) {
        const Tensor& x = call.in[i];
        const bool is_whole = x.bytes.size() == result.bytes.size();
        at[places[i]] = x.floats()[is_whole ? index
                                            : broadcast_index(x.shape, result.shape,
                                                              static_cast<int64_t>(index))];
      }
      return formula({at[0], at[1], at[2], at[3], op.constant});
    });
  });
}

void run(const op::Chain& /*op*/, const Call& /*call*/) {
  throw std::logic_error("the reference backend runs no fused node");
}

void run(const op::SumTo& op, const Call& call) {
  const auto x = call.in[0].floats();
  std::vector<double> sums(element_count(op.shape));
  for (int64_t i = 0; i < std::ssize(x); ++i)
    sums[broadcast_index(op.shape, call.in[0].shape, i)] += x[i];
  std::ranges::copy(sums, call.out[0].floats().begin());
}

void run(const op::Dropout& op, const Call& call) {
  const auto x = call.in[0].floats();
  const size_t example_size = x.size() / call.in[0].shape[0];
  fill_output(call, [&](size_t i) {
    const int64_t example = call.step.first_example + static_cast<int64_t>(i / example_size);
    const uint64_t key = dropout_key(call.step.seed, call.step.step, op.stream, example);
    return dropout_keeps(key, op.whole_examples ? 0 : i % example_size, op.rate)
               ? x[i] / (1.0 - op.rate)
               : 0;
  });
}

}  // namespace enginebench::reference
