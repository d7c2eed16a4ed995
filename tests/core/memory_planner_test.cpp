#include "core/passes/memory_planner.h"

#include <gtest/gtest.h>

#include "core/random.h"

namespace enginebench {
namespace {

TEST(MemoryPlanner, AChainNeedsRoomForTwoLinks) {
  std::vector<MemoryBlock> chain;
  chain.reserve(10);
  for (int64_t step = 0; step < 10; ++step) chain.push_back({640, step, step + 1});
  EXPECT_EQ(plan_memory(chain, 64).bytes, 1280);
}

TEST(MemoryPlanner, BlocksInUseTogetherNeverOverlap) {
  for (uint64_t key = 0; key < 50; ++key) {
    uint64_t draws = 0;
    std::vector<MemoryBlock> blocks(60);
    for (MemoryBlock& block : blocks) {
      block.bytes = 1 + random_below(key, draws++, 5000);
      block.first_step = random_below(key, draws++, 30);
      block.last_step = block.first_step + random_below(key, draws++, 8);
    }
    const MemoryPlan plan = plan_memory(blocks, 64);
    for (size_t a = 0; a < blocks.size(); ++a) {
      ASSERT_EQ(plan.offsets[a] % 64, 0);
      ASSERT_LE(plan.offsets[a] + blocks[a].bytes, plan.bytes);
      for (size_t b = 0; b < a; ++b) {
        ASSERT_TRUE(blocks[a].last_step < blocks[b].first_step ||
                    blocks[b].last_step < blocks[a].first_step ||
                    plan.offsets[a] + blocks[a].bytes <= plan.offsets[b] ||
                    plan.offsets[b] + blocks[b].bytes <= plan.offsets[a]);
      }
    }
  }
}

}  // namespace
}  // namespace enginebench
