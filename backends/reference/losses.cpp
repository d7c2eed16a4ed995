#include <algorithm>
#include <cmath>

#include "backends/reference/operations.h"

namespace enginebench::reference {
namespace {

std::span<float> row_of(const Tensor& matrix, int64_t row) {
  return matrix.floats().subspan(row * matrix.shape.back(), matrix.shape.back());
}

double sum_exp(std::span<const float> logits, double largest) {
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  return sum;
}

double log_sum_exp(std::span<const float> logits) {
  const double largest = std::ranges::max(logits);
  return largest + std::log(sum_exp(logits, largest));
}

// Of one element, for the losses whose target is shaped like the prediction.
double element_loss(op::LossKind kind, double x, double target) {
  return kind == op::LossKind::squared_error ? std::pow(x - target, 2)
                                             : DoubleMath::softplus(x) - x * target;
}

double element_slope(op::LossKind kind, double x, double target) {
  return kind == op::LossKind::squared_error ? 2 * (x - target) : DoubleMath::sigmoid(x) - target;
}

// What the sum over the rows of a prediction is divided by.
double counted_rows(const Call& call) {
  if (call.in[0].shape.size() == 2) return static_cast<double>(call.in[0].shape[0]);
  if (call.step.counted_labels > 0) return static_cast<double>(call.step.counted_labels);
  const auto counts = [](int32_t label) { return label >= 0; };
  return std::max(static_cast<double>(std::ranges::count_if(call.in[1].as<int32_t>(), counts)),
                  1.0);
}

// The probability that a label asks of a class.
double wanted_probability(const op::Loss& loss, int64_t classes, bool is_label) {
  return loss.smoothing / static_cast<double>(classes) + (is_label ? 1.0 - loss.smoothing : 0);
}

}  // namespace

void run(const op::Softmax& /*op*/, const Call& call) {
  for (int64_t n = 0; n < pixel_count(call.in[0].shape); ++n) {
    const auto logits = row_of(call.in[0], n);
    // The logarithm of the sum would vanish beside logits that are all a mask's -3.4e38.
    const double largest = std::ranges::max(logits);
    const double sum = sum_exp(logits, largest);
    std::ranges::transform(logits, row_of(call.out[0], n).begin(),
                           [&](float logit) { return std::exp(logit - largest) / sum; });
  }
}

void run(const op::Loss& op, const Call& call) {
  const int64_t width = call.in[0].shape.back();
  double sum = 0;
  for (int64_t n = 0; n < pixel_count(call.in[0].shape); ++n) {
    const auto prediction = row_of(call.in[0], n);
    if (op.kind != op::LossKind::cross_entropy) {
      const auto target = row_of(call.in[1], n);
      for (int64_t i = 0; i < width; ++i)
        sum += element_loss(op.kind, prediction[i], target[i]) / static_cast<double>(width);
    } else if (const int32_t label = call.in[1].as<int32_t>()[n]; label >= 0) {
      const double normaliser = log_sum_exp(prediction);
      for (int64_t i = 0; i < width; ++i) {
        const double wanted = wanted_probability(op, width, i == label);
        if (wanted > 0) sum += wanted * (normaliser - prediction[i]);
      }
    }
  }
  call.out[0].floats()[0] = static_cast<float>(op.weight * sum / counted_rows(call));
}

void run(const op::LossGrad& op, const Call& call) {
  const int64_t width = call.in[0].shape.back();
  const double scale = double{call.in[2].floats()[0]} * op.loss.weight / counted_rows(call);
  for (int64_t n = 0; n < pixel_count(call.in[0].shape); ++n) {
    const auto prediction = row_of(call.in[0], n);
    std::vector<double> slopes(width);
    if (op.loss.kind != op::LossKind::cross_entropy) {
      for (int64_t i = 0; i < width; ++i)
        slopes[i] = element_slope(op.loss.kind, prediction[i], row_of(call.in[1], n)[i]) /
                    static_cast<double>(width);
    } else if (const int32_t label = call.in[1].as<int32_t>()[n]; label >= 0) {
      const double normaliser = log_sum_exp(prediction);
      for (int64_t i = 0; i < width; ++i)
        slopes[i] =
            std::exp(prediction[i] - normaliser) - wanted_probability(op.loss, width, i == label);
    }
    std::ranges::transform(slopes, row_of(call.out[0], n).begin(),
                           [&](double slope) { return scale * slope; });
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
