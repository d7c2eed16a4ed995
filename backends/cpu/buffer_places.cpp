// A core that writes to a cache line must first take it from any other core that has it, which can
// cost more than a light layer's arithmetic. So threads keep to their own addresses where they can.
#include "backends/cpu/buffer_places.h"

#include <algorithm>
#include <map>

#include "backends/cpu/arena.h"

namespace enginebench::cpu {
namespace {

// Which blocks may take the place of one that is no longer needed.
struct Reuse {
  // Threads divide blocks of one size alike, and so each writes where it wrote before.
  bool by_same_size = false;
  // For this many nodes, none. Memory that is used again at once makes a node wait for the last.
  int64_t rest = 0;
};

int64_t place(Program& program, Buffer::Home home, Reuse reuse = {}) {
  std::map<int64_t, std::vector<Buffer*>> pools;
  for (Buffer& buffer : program.buffers) {
    if (buffer.home == home && buffer.block.bytes > 0)
      pools[reuse.by_same_size ? buffer.block.bytes : 0].push_back(&buffer);
  }
  int64_t bytes = 0;
  for (const auto& [size, buffers] : pools) {
    std::vector<MemoryBlock> blocks;
    for (const Buffer* buffer : buffers) blocks.emplace_back(buffer->block).last_step += reuse.rest;
    const MemoryPlan plan = plan_memory(blocks, kAlignment);
    const int64_t start = round_up(bytes, kAlignment);
    for (size_t i = 0; i < buffers.size(); ++i) buffers[i]->offset = start + plan.offsets[i];
    bytes = start + plan.bytes;
  }
  return bytes;
}

// One block of the workspace, which lasts for the whole step, has a part for each thread.
void place_thread_scratch(Program& program, int threads) {
  const int64_t part_bytes = round_up(place(program, Buffer::Home::thread), 2 * kAlignment);
  Buffer& parts = program.buffers.emplace_back(
      Buffer{.block = {part_bytes * threads, 0, std::ssize(program.timings)}, .is_scratch = true});
  for (Buffer& buffer : program.buffers) {
    if (buffer.home != Buffer::Home::thread) continue;
    buffer.parent = &parts;
    buffer.thread_stride = part_bytes / 4;
  }
}

// Takes the best kind of reuse that costs little memory.
int64_t place_workspace(Program& program, int threads) {
  constexpr int kManyThreads = 8;
  constexpr int64_t kNegligibleBytes = 8 << 20;
  const int64_t least = place(program, Buffer::Home::workspace);
  if (threads == 1) return least;
  for (const int64_t rest : {4, 2, 1, 0}) {
    if (rest > 0 && threads < kManyThreads) continue;
    // Keeping sizes apart is worth less memory, as it helps only where the caches hold it all.
    const int64_t sorted = place(program, Buffer::Home::workspace, {true, rest});
    if (sorted <= least + kNegligibleBytes) return sorted;
    const int64_t mixed = place(program, Buffer::Home::workspace, {false, rest});
    if (mixed <= least + std::max(least / 8, kNegligibleBytes)) return mixed;
  }
  return least;
}

}  // namespace

void place_buffers(Program& program, int threads) {
  place_thread_scratch(program, threads);
  program.workspace_bytes = place_workspace(program, threads);
  program.executable_bytes = place(program, Buffer::Home::executable);
}

}  // namespace enginebench::cpu
