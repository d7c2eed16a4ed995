#pragma once

#include <omp.h>

namespace enginebench::cpu {

// While it lives, the calling thread's parallel regions get exactly that many threads, as do
// oneDNN's, which has no other way to be told. The settings belong to the library's caller, so they
// are put back.
class OpenMpScope {
 public:
  explicit OpenMpScope(int threads) {
    omp_set_num_threads(threads);
    omp_set_dynamic(0);  // the reported thread count must be the real one
  }
  OpenMpScope(const OpenMpScope&) = delete;
  OpenMpScope& operator=(const OpenMpScope&) = delete;
  ~OpenMpScope() {
    omp_set_num_threads(outer_threads_);
    omp_set_dynamic(outer_dynamic_);
  }

 private:
  int outer_threads_ = omp_get_max_threads();
  int outer_dynamic_ = omp_get_dynamic();
};

}  // namespace enginebench::cpu
