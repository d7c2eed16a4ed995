#pragma once

#include <array>
#include <cstddef>

namespace enginebench::sim {

// A stack that AddressSanitizer knows of. Unlike swapcontext, a switch makes no system call.
class Fiber {
 public:
  Fiber() = default;  // the thread's own stack
  explicit Fiber(void (*endless)()) : start_(endless) {}

  // Called on the running fiber. It returns when another switches back to this one.
  void switch_to(Fiber& next);

 private:
  static void enter();
  [[noreturn]] void resume();

  void (*start_)() = nullptr;
  std::array<void*, 5> registers_ = {};
  const void* stack_ = nullptr;
  size_t stack_size_ = 0;
};

}  // namespace enginebench::sim
