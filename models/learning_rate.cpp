#include "models/learning_rate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace enginebench {
namespace {

double batch_scale(int64_t batch, int64_t reference_batch) {
  return reference_batch > 0 ? static_cast<double>(batch) / static_cast<double>(reference_batch)
                             : 1;
}

// From 0 to 1. No step of the run is wasted on a rate of 0.
double cosine_share(double step, double warmup, double steps) {
  if (step < warmup) return (step + 1) / warmup;
  return (1 + std::cos(std::numbers::pi *
                       std::min((step - warmup) / std::max(steps - warmup, 1.0), 1.0))) /
         2;
}

}  // namespace

LearningRate LearningRate::for_resnet(double rate_at_batch_256) {
  LearningRate schedule{.initial = rate_at_batch_256, .warmup_epochs = 5, .reference_batch = 256};
  double rate = rate_at_batch_256;
  for (const int64_t epoch : {30, 60, 80, 90}) schedule.changes.push_back({epoch, rate /= 10});
  return schedule;
}

double LearningRate::first_rate(int64_t batch) const {
  return initial * batch_scale(batch, reference_batch);
}

double LearningRate::at(int64_t step, int64_t batch, int64_t examples_per_epoch,
                        int64_t steps) const {
  const auto now = static_cast<double>(step);
  const auto steps_in = [&](double epochs) {
    return std::floor(epochs * static_cast<double>(examples_per_epoch) /
                      static_cast<double>(batch));
  };
  if (cosine && steps > 0) {
    const auto length = static_cast<double>(steps);
    const double warmup = std::max(steps_in(warmup_epochs), std::floor(warmup_share * length));
    return first_rate(batch) * cosine_share(now, warmup, length);
  }
  if (now < steps_in(warmup_epochs)) return first_rate(batch) * now / steps_in(warmup_epochs);

  double rate = initial;
  for (const Change& change : changes) {
    if (now >= steps_in(static_cast<double>(change.epoch))) rate = change.rate;
  }
  if (epochs_per_decay > 0) {
    const double decays = std::floor(now / std::max(steps_in(epochs_per_decay), 1.0));
    rate = std::max(rate * std::pow(decay_factor, decays), minimum);
  }
  return rate * batch_scale(batch, reference_batch);
}

}  // namespace enginebench
