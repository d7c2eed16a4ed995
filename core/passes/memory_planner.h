#pragma once

#include <cstdint>
#include <vector>

namespace enginebench {

// Memory that is in use from one step to another, both included.
struct MemoryBlock {
  int64_t bytes = 0;
  int64_t first_step = 0;
  int64_t last_step = 0;
};

struct MemoryPlan {
  std::vector<int64_t> offsets;  // one for each block
  int64_t bytes = 0;
};

// Places blocks in one arena so that no two that are in use together overlap.
MemoryPlan plan_memory(const std::vector<MemoryBlock>& blocks, int64_t alignment);

}  // namespace enginebench
