#include "backends/cpu/affinity.h"

#include <omp.h>
#include <sched.h>

#include <algorithm>

namespace enginebench {

std::vector<int> cores_in_affinity_mask() {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  // With OMP_PROC_BIND, the main thread's own mask has shrunk to one place before main() starts.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET(core, &mask);
  }
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  // A host with more cores than the set can hold refuses to fill it.
  if (cores.empty())
    std::generate_n(std::back_inserter(cores), omp_get_num_procs(),
                    [core = 0]() mutable { return core++; });
  return cores;
}

}  // namespace enginebench
