#include "tests/cuda/sim/fiber.h"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdlib>
#include <utility>

namespace enginebench::sim {
namespace {

Fiber* leaving = nullptr;
void (*starting)() = nullptr;

}  // namespace

void Fiber::enter() {
  __sanitizer_finish_switch_fiber(nullptr, &leaving->stack_, &leaving->stack_size_);
  starting();
}

// __builtin_longjmp may not be in the function of its __builtin_setjmp.
[[gnu::noinline]] void Fiber::resume() {
  if (start_ == nullptr) __builtin_longjmp(registers_.data(), 1);
  starting = std::exchange(start_, nullptr);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {const_cast<void*>(stack_), 0, stack_size_};
  context.uc_link = nullptr;
  makecontext(&context, enter, 0);
  setcontext(&context);
  std::abort();
}

void Fiber::switch_to(Fiber& next) {
  if (next.start_ != nullptr) {
    next.stack_size_ = size_t{256} << 10;
    next.stack_ =
        mmap(nullptr, next.stack_size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  void* fake_stack = nullptr;
  leaving = this;
  __sanitizer_start_switch_fiber(&fake_stack, next.stack_, next.stack_size_);
  if (__builtin_setjmp(registers_.data()) == 0) next.resume();
  __sanitizer_finish_switch_fiber(fake_stack, &leaving->stack_, &leaving->stack_size_);
}

}  // namespace enginebench::sim
