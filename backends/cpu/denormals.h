#pragma once

#include <cstdint>

namespace enginebench::cpu {

// POWER's VSX has no such mode, and takes no slow path over them.
#if defined(__x86_64__) || defined(__aarch64__)
inline constexpr bool kCanFlushDenormals = true;
#else
inline constexpr bool kCanFlushDenormals = false;
#endif

// While it lives, denormal inputs and results count as zero. Optimizer state decays into that range
// for every unit that stays off, and some CPUs take a hundred times longer over each such value.
class FlushDenormals {
 public:
  FlushDenormals();  // on the calling thread
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  uint64_t outer_mode_;
};

}  // namespace enginebench::cpu
