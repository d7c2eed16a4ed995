#include <gtest/gtest.h>

#include <set>

#include "backends/cpu/program.h"
#include "backends/cpu/threads/dependencies.h"
#include "core/passes/fusion.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"

namespace enginebench::cpu {
namespace {

Graph step_of(const std::string& model, Mode mode, int64_t batch) {
  return fuse(build_step(make_model(model), {mode, batch}).graph, *make_cpu_backend({}));
}

bool overlap(const Buffer& a, const Buffer& b) {
  return a.offset < b.offset + b.block.bytes && b.offset < a.offset + a.block.bytes;
}

// Pairs of blocks of the workspace that differ in size, and yet have an address in common.
int64_t unequal_sharers(const Program& program) {
  int64_t pairs = 0;
  for (const Buffer& a : program.buffers) {
    for (const Buffer& b : program.buffers) {
      pairs += a.home == Buffer::Home::workspace && b.home == a.home && a.block.bytes > 0 &&
                       a.block.bytes < b.block.bytes && overlap(a, b)
                   ? 1
                   : 0;
    }
  }
  return pairs;
}

TEST(BufferPlaces, GiveEachThreadOnePlaceForTheScratchOfAllNodes) {
  constexpr int kThreads = 3;
  const Target target({choose_isa({}), kThreads});
  const Program program = lower(step_of("efficientnet_b0", Mode::train, 2), target);
  std::set<const Buffer*> areas;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.home != Buffer::Home::thread) continue;
    areas.insert(buffer.parent);
    EXPECT_LE(buffer.offset + buffer.block.bytes, 4 * buffer.thread_stride);
    EXPECT_EQ(buffer.parent->block.bytes, 4 * buffer.thread_stride * kThreads);
  }
  ASSERT_EQ(areas.size(), 1U);
  const Buffer& area = **areas.begin();
  for (const Buffer& buffer : program.buffers) {
    const bool is_other = &buffer != &area && buffer.home == area.home && buffer.block.bytes > 0;
    EXPECT_FALSE(is_other && overlap(buffer, area));
  }
}

TEST(BufferPlaces, MakeNoStageWaitForTheScratchOfAThread) {
  Buffer area{.block = {256}};
  const Buffer scratch{.home = Buffer::Home::thread, .block = {128}, .parent = &area};
  const Stage stage{.node = 0, .tasks = 1, .run = {}, .writes = {&scratch}};
  EXPECT_TRUE(find_dependencies(std::vector{stage, stage})[1].empty());
}

TEST(BufferPlaces, AreSharedOnlyByEqualBlocksWhereThatCostsLittle) {
  const Target one({choose_isa({}), 1});
  const Target two({choose_isa({}), 2});
  const Graph small = step_of("donkey_linear", Mode::predict, 1);
  EXPECT_GT(unequal_sharers(lower(small, one)), 0);
  EXPECT_EQ(unequal_sharers(lower(small, two)), 0);

  const Graph large = step_of("resnet50", Mode::predict, 64);
  EXPECT_GT(unequal_sharers(lower(large, two)), 0);
}

}  // namespace
}  // namespace enginebench::cpu
