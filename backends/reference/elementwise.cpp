#include <cmath>

#include "backends/reference/operations.h"
#include "core/random.h"

namespace enginebench::reference {
namespace {

template <typename Formula>
void fill_output(const Call& call, Formula formula) {
  const std::span<float> y = call.out[0].floats();
  for (size_t i = 0; i < y.size(); ++i) y[i] = static_cast<float>(formula(i));
}

}  // namespace

void run(const op::Constant& op, const Call& call) { call.out[0].floats()[0] = op.value; }

void run(const op::Convert& op, const Call& call) {
  const auto bytes = call.in[0].as<uint8_t>();
  fill_output(call, [&](size_t i) { return bytes[i] / double{op.divisor} + op.offset; });
}

void run(const op::Add& /*op*/, const Call& call) {
  const auto a = call.in[0].floats();
  const auto b = call.in[1].floats();
  fill_output(call, [&](size_t i) { return a[i] + b[i]; });
}

void run(const op::BiasAdd& /*op*/, const Call& call) {
  const auto x = call.in[0].floats();
  const auto bias = call.in[1].floats();
  fill_output(call, [&](size_t i) { return x[i] + bias[i % bias.size()]; });
}

void run(const op::BiasGrad& /*op*/, const Call& call) {
  const auto dy = call.in[0].floats();
  const size_t channels = call.out[0].floats().size();
  fill_output(call, [&](size_t channel) {
    double sum = 0;
    for (size_t i = channel; i < dy.size(); i += channels) sum += dy[i];
    return sum;
  });
}

void run(const op::Relu& /*op*/, const Call& call) {
  const auto x = call.in[0].floats();
  fill_output(call, [&](size_t i) { return x[i] < 0 ? 0 : x[i]; });
}

void run(const op::ReluGrad& /*op*/, const Call& call) {
  const auto dy = call.in[0].floats();
  const auto y = call.in[1].floats();
  fill_output(call, [&](size_t i) { return y[i] > 0 ? dy[i] : 0; });
}

void run(const op::Tanh& /*op*/, const Call& call) {
  const auto x = call.in[0].floats();
  fill_output(call, [&](size_t i) { return std::tanh(double{x[i]}); });
}

void run(const op::TanhGrad& /*op*/, const Call& call) {
  const auto dy = call.in[0].floats();
  const auto y = call.in[1].floats();
  fill_output(call, [&](size_t i) { return dy[i] * (1 - double{y[i]} * y[i]); });
}

void run(const op::Dropout& op, const Call& call) {
  const auto x = call.in[0].floats();
  const size_t example_size = x.size() / call.in[0].shape[0];
  fill_output(call, [&](size_t i) {
    const int64_t example = call.step.first_example + static_cast<int64_t>(i / example_size);
    const uint64_t key = dropout_key(call.step.seed, call.step.step, op.stream, example);
    return dropout_keeps(key, i % example_size, op.rate) ? x[i] / (1.0 - op.rate) : 0;
  });
}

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
  const auto x = call.in[0].floats();
  const int64_t channels = call.in[0].shape.back();
  fill_output(call, [&](size_t i) { return x[i / op.count * channels + op.first + i % op.count]; });
}

}  // namespace enginebench::reference
