#include <algorithm>
#include <cmath>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

// One row of x, with a mean of 0 and a variance of 1.
struct NormalizedRow {
  NormalizedRow(std::span<const float> x, float epsilon) : values(x.begin(), x.end()) {
    const auto count = static_cast<double>(x.size());
    double mean = 0;
    double variance = 0;
    for (const double value : values) mean += value / count;
    for (const double value : values) variance += (value - mean) * (value - mean) / count;
    deviation = std::sqrt(variance + epsilon);
    for (double& value : values) value = (value - mean) / deviation;
  }

  std::vector<double> values;
  double deviation;
};

}  // namespace

void run(const op::LayerNorm& op, const Call& call) {
  const auto beta = call.in[1].floats();
  const auto gamma = call.in[2].floats();
  const auto y = call.out[0].floats();
  for (size_t start = 0; start < y.size(); start += beta.size()) {
    const NormalizedRow row(call.in[0].floats().subspan(start, beta.size()), op.epsilon);
    for (size_t c = 0; c < beta.size(); ++c)
      y[start + c] = static_cast<float>(row.values[c] * gamma[c] + beta[c]);
  }
}

void run(const op::LayerNormGrad& op, const Call& call) {
  const auto dy = call.in[0].floats();
  const auto gamma = call.in[2].floats();
  const size_t channels = gamma.size();
  std::vector<double> dbeta(channels);
  std::vector<double> dgamma(channels);
  for (size_t start = 0; start < dy.size(); start += channels) {
    const NormalizedRow row(call.in[1].floats().subspan(start, channels), op.epsilon);
    const auto slope = [&](size_t c) { return double{dy[start + c]} * gamma[c]; };
    double sum = 0;
    double along_row = 0;
    for (size_t c = 0; c < channels; ++c) {
      dbeta[c] += dy[start + c];
      dgamma[c] += dy[start + c] * row.values[c];
      sum += slope(c);
      along_row += slope(c) * row.values[c];
    }
    for (size_t c = 0; c < channels; ++c) {
      const double shared = (sum + along_row * row.values[c]) / static_cast<double>(channels);
      call.out[0].floats()[start + c] = static_cast<float>((slope(c) - shared) / row.deviation);
    }
  }
  std::ranges::copy(dbeta, call.out[1].floats().begin());
  std::ranges::copy(dgamma, call.out[2].floats().begin());
}

}  // namespace enginebench::reference
