#include "tools/results/statistics.h"

#include <algorithm>
#include <cmath>

namespace enginebench {
namespace {

// The 97.5th percentile of Student's t. Degrees of freedom are rounded down, to the safe side.
double t_quantile(double freedom) {
  constexpr double kFew[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
  const double whole = std::max(std::floor(freedom + 1e-9), 1.0);
  if (whole <= std::size(kFew)) return kFew[static_cast<size_t>(whole) - 1];
  return 1.96 + 2.3723 / whole + 2.8225 / std::pow(whole, 2) + 2.556 / std::pow(whole, 3);
}

struct LogMean {
  explicit LogMean(std::span<const double> values) : count(static_cast<double>(values.size())) {
    for (const double value : values) mean += std::log(value) / count;
    if (count < 2) return;
    for (const double value : values)
      variance += std::pow(std::log(value) - mean, 2) / (count - 1) / count;
  }

  double count;
  double mean = 0;
  double variance = 0;  // of the mean
};

Estimate from_logs(double mean, double variance, double freedom) {
  const double reach = t_quantile(freedom) * std::sqrt(variance);
  return {std::exp(mean), {{std::exp(mean - reach), std::exp(mean + reach)}}};
}

}  // namespace

Estimate estimate_rate(std::span<const double> rates) {
  const LogMean logs(rates);
  if (logs.count < 2) return {std::exp(logs.mean)};
  return from_logs(logs.mean, logs.variance, logs.count - 1);
}

Estimate paired_ratio(std::span<const double> a, std::span<const double> b) {
  std::vector<double> ratios;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) ratios.push_back(b[i] / a[i]);
  return estimate_rate(ratios);
}

Estimate unpaired_ratio(std::span<const double> a, std::span<const double> b) {
  const LogMean first(a);
  const LogMean second(b);
  const double mean = second.mean - first.mean;
  if (first.count < 2 || second.count < 2) return {std::exp(mean)};
  const double variance = first.variance + second.variance;
  const double weights = std::pow(first.variance, 2) / (first.count - 1) +
                         std::pow(second.variance, 2) / (second.count - 1);
  return from_logs(mean, variance, weights > 0 ? variance * variance / weights : 1);
}

SpeedVerdict verdict_on(const Estimate& ratio, double margin) {
  if (!ratio.interval) return SpeedVerdict::inconclusive;
  const auto [low, high] = *ratio.interval;
  if (low >= 1 - margin && high <= 1 + margin) return SpeedVerdict::same;
  if (low > 1 && ratio.value > 1 + margin) return SpeedVerdict::faster;
  if (high < 1 && ratio.value < 1 - margin) return SpeedVerdict::slower;
  return SpeedVerdict::inconclusive;
}

}  // namespace enginebench
