#include "backends/cpu/threads/bell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

namespace enginebench::cpu {

void Bell::relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#elif defined(__powerpc64__)
  asm volatile("or 1,1,1; or 2,2,2");  // lowers this thread's share of its core for a moment
#endif
}

// A futex, as a condition variable would make the ringer wait for a thread that holds its lock.
void Bell::sleep_after(uint32_t rings) {
  syscall(SYS_futex, &rings_, FUTEX_WAIT_PRIVATE, rings, nullptr, nullptr, 0);
}

void Bell::wake_all() {
  ++rings_;
  syscall(SYS_futex, &rings_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace enginebench::cpu
