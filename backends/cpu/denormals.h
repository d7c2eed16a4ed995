#pragma once

namespace enginebench::cpu {

// While it lives, denormal inputs and results count as zero. Optimizer state decays into that range
// for every unit that stays off, and some CPUs take a hundred times longer over each such value.
class FlushDenormals {
 public:
  // Covers the calling thread, or the first `threads` of OpenMP's pool.
  explicit FlushDenormals(int threads = 1);
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  int threads_;
};

}  // namespace enginebench::cpu
