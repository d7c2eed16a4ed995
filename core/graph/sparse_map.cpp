#include "core/graph/sparse_map.h"

#include <numeric>

namespace enginebench {

SparseMap::SparseMap(const op::Gather& gather, const Shape& x)
    : SparseMap(gather, x, std::ssize(gather.indices) / gather.taps, false) {}

SparseMap::SparseMap(const op::GatherGrad& gradient, const Shape& dy)
    : SparseMap(gradient.gather, dy, gradient.extent, true) {}

SparseMap::SparseMap(const op::Gather& gather, const Shape& from, int64_t positions,
                     bool is_transposed)
    : outer(element_count({from.begin(), from.begin() + gather.axis})),
      extent(from[gather.axis]),
      inner(element_count(from) / outer / extent),
      starts(positions + 1) {
  const auto for_each_term = [&](const auto& use) {
    for (int64_t tap = 0; tap < std::ssize(gather.indices); ++tap) {
      const int32_t index = gather.indices[tap];
      if (index < 0) continue;
      const auto position = static_cast<int32_t>(tap / gather.taps);
      use(is_transposed ? index : position, is_transposed ? position : index, tap);
    }
  };
  for_each_term([&](int32_t row, int32_t /*source*/, int64_t /*tap*/) { ++starts[row + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  sources.resize(starts.back());
  weights.resize(starts.back());
  std::vector<int32_t> next = starts;
  for_each_term([&](int32_t row, int32_t source, int64_t tap) {
    sources[next[row]] = source;
    weights[next[row]++] = gather.weights.empty() ? 1 : gather.weights[tap];
  });
}

}  // namespace enginebench
