#include "tools/results/batch_search.h"

#include <algorithm>

namespace enginebench {

std::vector<BatchTrial> try_batches(const std::function<std::optional<double>(int64_t)>& rate_at) {
  constexpr double kLeastGain = 1.03;  // less may be noise
  constexpr int64_t kLargest = 1 << 20;
  std::vector<BatchTrial> trials;
  double best = 0;
  int without_gain = 0;
  for (int64_t batch = 1; batch <= kLargest && without_gain < 2; batch *= 2) {
    const std::optional<double> rate = rate_at(batch);
    trials.push_back({batch, rate});
    if (!rate) {
      // It was still gaining, so one between the last two is worth a try.
      if (batch >= 4 && without_gain == 0)
        trials.push_back({batch / 4 * 3, rate_at(batch / 4 * 3)});
      break;
    }
    without_gain = *rate > kLeastGain * best ? 0 : without_gain + 1;
    best = std::max(best, *rate);
  }
  return trials;
}

int64_t fastest_batch(const std::vector<BatchTrial>& trials) {
  return std::ranges::max(trials, {}, &BatchTrial::images_per_sec).batch;
}

}  // namespace enginebench
