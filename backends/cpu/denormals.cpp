#include "backends/cpu/denormals.h"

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
constexpr uint64_t kFlushBits = 0;
uint64_t read_mode() { return 0; }
void write_mode(uint64_t /*mode*/) {}
#endif

}  // namespace

FlushDenormals::FlushDenormals() : outer_mode_(read_mode()) {
  write_mode(outer_mode_ | kFlushBits);
}

FlushDenormals::~FlushDenormals() { write_mode(outer_mode_); }

}  // namespace enginebench::cpu
