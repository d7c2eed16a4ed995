#include "runtime/replicas/placement.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "backends/cpu/affinity.h"
#include "runtime/host/resources.h"
#include "runtime/host/system_files.h"

namespace enginebench {
namespace {

struct Whereabouts {
  std::array<char, 40> boot_id;  // the same in all containers of a host
  std::array<char, 256> name;    // a container has its own, with its own GPUs and limits
  cpu_set_t mask;
};

// So that a part holds whole physical cores, of as few sockets as it can.
std::vector<int> cores_by_neighbourhood() {
  std::vector<std::array<int64_t, 3>> places;
  for (const int core : cores_in_affinity_mask()) {
    const std::filesystem::path folder =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology", core);
    places.push_back({read_number(folder / "physical_package_id").value_or(0),
                      read_number(folder / "core_id").value_or(0), core});
  }
  std::ranges::sort(places);
  std::vector<int> cores(places.size());
  std::ranges::transform(places, cores.begin(),
                         [](const auto& place) { return static_cast<int>(place[2]); });
  return cores;
}

}  // namespace

Placement take_place(Group& group) {
  const std::vector<int> cores = cores_by_neighbourhood();
  Whereabouts own{};
  gethostname(own.name.data(), own.name.size() - 1);
  std::ifstream("/proc/sys/kernel/random/boot_id").read(own.boot_id.data(), own.boot_id.size());
  for (const int core : cores) CPU_SET(core, &own.mask);

  Placement place{.local_size = 0, .free_bytes = shared_free_memory()};
  int sharers = 0;
  int place_among_them = 0;
  cpu_set_t used = own.mask;
  const std::vector<Whereabouts> all = group.gather(own);
  for (int rank = 0; rank < group.size(); ++rank) {
    if (all[rank].boot_id != own.boot_id) continue;
    const bool has_same_cores = CPU_EQUAL(&all[rank].mask, &own.mask);
    if (rank == group.rank()) place.local_rank = place.local_size, place_among_them = sharers;
    place.local_size += all[rank].name == own.name ? 1 : 0;
    sharers += has_same_cores ? 1 : 0;
    CPU_OR(&used, &used, &all[rank].mask);
  }
  place.free_bytes /= place.local_size;
  place.idle_cores =
      std::max(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)) - CPU_COUNT(&used), 0);

  const int part = static_cast<int>(cores.size()) / sharers;
  const double allowed = std::min<double>(part, cpu_quota().value_or(INT32_MAX) / place.local_size);
  place.cores = std::max(static_cast<int>(allowed), 1);
  place.shares_a_core = allowed < 1;
  // Under a quota the cores are shared with others, and the system knows best which are free.
  if (sharers > 1 && part == place.cores) {
    cpu_set_t mask{};
    for (int i = 0; i < part; ++i) CPU_SET(cores[place_among_them * part + i], &mask);
    sched_setaffinity(0, sizeof mask, &mask);
  }
  return place;
}

}  // namespace enginebench
