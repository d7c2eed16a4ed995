#include <algorithm>
#include <cmath>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

std::span<float> row_of(const Tensor& matrix, int64_t row) {
  return matrix.floats().subspan(row * matrix.shape[1], matrix.shape[1]);
}

double log_sum_exp(std::span<const float> logits) {
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  return largest + std::log(sum);
}

}  // namespace

void run(const op::Softmax& /*op*/, const Call& call) {
  for (int64_t n = 0; n < call.in[0].shape[0]; ++n) {
    const auto logits = row_of(call.in[0], n);
    const double normaliser = log_sum_exp(logits);
    std::ranges::transform(logits, row_of(call.out[0], n).begin(),
                           [&](float logit) { return std::exp(logit - normaliser); });
  }
}

void run(const op::Loss& op, const Call& call) {
  const int64_t batch = call.in[0].shape[0];
  double sum = 0;
  for (int64_t n = 0; n < batch; ++n) {
    const auto prediction = row_of(call.in[0], n);
    if (op.kind == op::LossKind::cross_entropy) {
      sum += log_sum_exp(prediction) - prediction[call.in[1].as<int32_t>()[n]];
      continue;
    }
    const auto target = row_of(call.in[1], n);
    for (size_t i = 0; i < target.size(); ++i) {
      sum += std::pow(double{prediction[i]} - target[i], 2) / static_cast<double>(target.size());
    }
  }
  call.out[0].floats()[0] = static_cast<float>(op.weight * sum / static_cast<double>(batch));
}

void run(const op::LossGrad& op, const Call& call) {
  const int64_t batch = call.in[0].shape[0];
  const int64_t width = call.in[0].shape[1];
  const bool classes = op.loss.kind == op::LossKind::cross_entropy;
  const double scale = double{call.in[2].floats()[0]} * op.loss.weight / static_cast<double>(batch);
  for (int64_t n = 0; n < batch; ++n) {
    const auto prediction = row_of(call.in[0], n);
    const double normaliser = classes ? log_sum_exp(prediction) : 0;
    for (int64_t i = 0; i < width; ++i) {
      const double slope =
          classes
              ? std::exp(prediction[i] - normaliser) - (i == call.in[1].as<int32_t>()[n] ? 1 : 0)
              : 2 * (double{prediction[i]} - row_of(call.in[1], n)[i]) / static_cast<double>(width);
      row_of(call.out[0], n)[i] = static_cast<float>(scale * slope);
    }
  }
}

void run(const op::L2Penalty& op, const Call& call) {
  double sum = 0;
  for (const Tensor& tensor : call.in) {
    for (const double value : tensor.floats()) sum += value * value;
  }
  call.out[0].floats()[0] = static_cast<float>(op.weight * sum / 2);
}

}  // namespace enginebench::reference
