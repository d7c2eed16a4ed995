#include "core/training/buckets.h"

#include <algorithm>

namespace enginebench {

std::vector<Bucket> make_buckets(const std::vector<Variable>& parameters,
                                 const Replication& replication) {
  // Enough buckets to overlap and to give each owner some, but none so small that latency rules.
  constexpr int64_t kFewestBytes = int64_t{256} << 10;
  constexpr int64_t kMostBytes = int64_t{25} << 20;
  int64_t total = 0;
  for (const Variable& parameter : parameters) total += parameter.type.bytes();
  const int64_t enough = replication.buckets > 0
                             ? ceil_div(total, replication.buckets)
                             : std::clamp(total / (4 * replication.size), kFewestBytes, kMostBytes);

  std::vector<Bucket> buckets;
  std::vector<int64_t> owned(replication.size);
  for (size_t end = parameters.size(); end > 0; end = buckets.back().first) {
    size_t first = end;
    int64_t bytes = 0;
    while (first > 0 && bytes < enough) bytes += parameters[--first].type.bytes();
    const auto owner = std::ranges::min_element(owned);
    *owner += bytes;
    buckets.push_back({first, end, static_cast<int>(owner - owned.begin())});
  }
  return buckets;
}

}  // namespace enginebench
