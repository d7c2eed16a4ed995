#pragma once

#include <algorithm>
#include <array>

#include "backends/cpu/kernels/product.h"
#include "core/graph/tensor_type.h"

namespace enginebench::cpu {

// A stride between rows of at least that many floats. As an odd number of cache lines, it spreads
// the rows over all sets of a cache.
inline int64_t odd_lines(int64_t floats) {
  return (ceil_div(floats, kLineFloats) / 2 * 2 + 1) * kLineFloats;
}

// Shares out the fetching of some stretches of memory among a number of products.
class Lookahead {
 public:
  using Stretches = std::array<Upcoming, 5>;

  Lookahead() = default;
  Lookahead(const Stretches& stretches, int64_t products) : left_(stretches) {
    int64_t total = 0;
    for (const Upcoming& each : stretches) total += each.floats;
    share_ = ceil_div(total, products);
  }

  Upcoming next() {
    for (Upcoming& each : left_) {
      if (each.floats == 0) continue;
      // A remainder would take a product's turn from the other stretches.
      const Upcoming part{each.data, each.floats < 2 * share_ ? each.floats : share_};
      each = {each.data + part.floats, each.floats - part.floats};
      return part;
    }
    return {};
  }

 private:
  Stretches left_{};
  int64_t share_ = 0;
};

}  // namespace enginebench::cpu
