#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace enginebench {

struct BatchTrial {
  int64_t batch;
  std::optional<double> images_per_sec;  // unset if it does not fit
};

// Doubles the batch from 1, until it no longer fits or two larger ones in a row gain nothing.
std::vector<BatchTrial> try_batches(
    const std::function<std::optional<double>(int64_t batch)>& rate_at);

int64_t fastest_batch(const std::vector<BatchTrial>& trials);

}  // namespace enginebench
