#include "runtime/training/step_rates.h"

#include <algorithm>
#include <cmath>

namespace enginebench {

void StepRates::catch_up(std::span<const double> step_seconds) {
  const auto seen = std::ssize(sorted_rates_);
  for (const double seconds : step_seconds.subspan(seen)) {
    const double rate = sorted_rates_.emplace_back(batch_ / seconds);
    const double deviation = rate - mean_rate_;
    seconds_ = kept_ * seconds_ + seconds;
    steps_ = kept_ * steps_ + 1;
    mean_rate_ += deviation / static_cast<double>(sorted_rates_.size());
    squared_deviations_ += deviation * (rate - mean_rate_);
  }
  std::sort(sorted_rates_.begin() + seen, sorted_rates_.end());
  std::inplace_merge(sorted_rates_.begin(), sorted_rates_.begin() + seen, sorted_rates_.end());
}

double StepRates::mean() const { return batch_ * steps_ / seconds_; }

double StepRates::uncertainty() const {
  return std::sqrt(squared_deviations_) / static_cast<double>(sorted_rates_.size());
}

double StepRates::jitter() const {
  const size_t low = (sorted_rates_.size() - 1) / 2;
  const size_t high = sorted_rates_.size() / 2;
  const double median = (sorted_rates_[low] + sorted_rates_[high]) / 2;
  return 1.4826 * (nth_deviation(median, low) + nth_deviation(median, high)) / 2;
}

// The rank + 1 rates nearest to the centre are neighbours, so a search finds where they start.
double StepRates::nth_deviation(double centre, size_t rank) const {
  size_t first = 0;
  for (size_t last = sorted_rates_.size() - rank - 1; first < last;) {
    const size_t middle = (first + last) / 2;
    if (centre - sorted_rates_[middle] > sorted_rates_[middle + rank + 1] - centre) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return std::max(centre - sorted_rates_[first], sorted_rates_[first + rank] - centre);
}

}  // namespace enginebench
