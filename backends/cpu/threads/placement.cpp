#include "backends/cpu/threads/placement.h"

#include <algorithm>
#include <array>
#include <thread>

namespace enginebench::cpu {

void confine(pthread_t thread, std::span<const int> cores) {
  if (cores.empty()) return;
  // On the stack, as a step allocates nothing. Linux has at most 8,192 cores.
  std::array<cpu_set_t, 8192 / CPU_SETSIZE> mask{};
  for (const int core : cores) CPU_SET_S(core, sizeof mask, mask.data());
  pthread_setaffinity_np(thread, sizeof mask, mask.data());
}

OnFirstCore::OnFirstCore(std::span<const int> cores) {
  if (cores.empty()) return;
  const int now = sched_getcpu();
  if (now == cores[0] || std::ranges::find(cores, now) == cores.end()) return;
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return;
  own_mask_ = mask;
  confine(pthread_self(), cores.first(1));
}

OnFirstCore::~OnFirstCore() {
  if (own_mask_) sched_setaffinity(0, sizeof *own_mask_, &*own_mask_);
}

std::vector<int> page_users(std::vector<Range> tensors, int threads) {
  std::ranges::stable_sort(tensors, {}, &Range::count);
  std::vector<int> users;
  for (const Range tensor : tensors) {
    const int64_t end = ceil_div(tensor.end(), kPageBytes);
    if (end > std::ssize(users)) users.resize(end, -1);
    for (int64_t page = ceil_div(tensor.first, kPageBytes); page < end; ++page)
      users[page] = static_cast<int>((page * kPageBytes - tensor.first) * threads / tensor.count);
  }
  return users;
}

void touch_first(std::byte* arena, std::vector<Range> tensors, std::span<const int> cores) {
  if (cores.size() < 2) return;
  const std::vector<int> users = page_users(std::move(tensors), static_cast<int>(cores.size()));
  // Less than a huge page for each thread stays in the caches.
  if (users.size() < 512 * cores.size()) return;
  const auto touch = [&](int thread) {
    confine(pthread_self(), cores.subspan(thread, 1));
    for (int64_t page = 0; page < std::ssize(users); ++page) {
      if (users[page] == thread) arena[page * kPageBytes] = {};
    }
  };
  std::vector<std::jthread> threads;
  threads.reserve(cores.size());
  try {
    for (int thread = 0; thread < std::ssize(cores); ++thread) threads.emplace_back(touch, thread);
  } catch (const std::system_error&) {
    return;  // the team reports a lack of threads
  }
}

}  // namespace enginebench::cpu
