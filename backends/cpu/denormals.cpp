#include "backends/cpu/denormals.h"

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace enginebench::cpu {
namespace {

#if defined(__x86_64__)
constexpr uint64_t kFlushBits = 0x8040;  // flush to zero, and denormals are zero
uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = uint64_t{1} << 24U;  // FPCR.FZ, for operands and results
uint64_t read_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "add this architecture's floating-point control register"
#endif

thread_local int depth = 0;
thread_local uint64_t outer_mode = 0;

void enter() {
  if (depth++ > 0) return;
  outer_mode = read_mode();
  write_mode(outer_mode | kFlushBits);
}

// OpenMP may have replaced a thread of its pool since `enter`.
void leave() {
  if (depth == 0) return;
  if (--depth == 0) write_mode(outer_mode);
}

void on_threads(int threads, void (*change)()) {
  if (threads == 1) return change();
#pragma omp parallel num_threads(threads)
  change();
}

}  // namespace

FlushDenormals::FlushDenormals(int threads) : threads_(threads) { on_threads(threads, enter); }

FlushDenormals::~FlushDenormals() { on_threads(threads_, leave); }

}  // namespace enginebench::cpu
