#include "core/passes/memory_planner.h"

#include <algorithm>
#include <numeric>

#include "core/graph/tensor_type.h"

namespace enginebench {

// Largest first, each at the lowest free offset: small blocks then fill the gaps.
MemoryPlan plan_memory(const std::vector<MemoryBlock>& blocks, int64_t alignment) {
  std::vector<size_t> by_size(blocks.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [&](size_t a, size_t b) { return blocks[a].bytes > blocks[b].bytes; });

  MemoryPlan plan{std::vector<int64_t>(blocks.size())};
  std::vector<size_t> by_offset;
  for (const size_t index : by_size) {
    const MemoryBlock& block = blocks[index];
    int64_t offset = 0;
    for (const size_t placed : by_offset) {
      const MemoryBlock& other = blocks[placed];
      if (other.last_step < block.first_step || block.last_step < other.first_step) continue;
      if (offset + block.bytes <= plan.offsets[placed]) break;
      offset = std::max(offset, round_up(plan.offsets[placed] + other.bytes, alignment));
    }
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + block.bytes);
    const auto starts_below = [&](size_t placed) { return plan.offsets[placed] <= offset; };
    by_offset.insert(std::partition_point(by_offset.begin(), by_offset.end(), starts_below), index);
  }
  return plan;
}

}  // namespace enginebench
