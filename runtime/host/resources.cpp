#include "runtime/host/resources.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>
#include <vector>

#include "runtime/host/system_files.h"

namespace enginebench {
namespace {

namespace fs = std::filesystem;

int64_t kibibyte_entry(const fs::path& file, std::string_view key) {
  return read_number_entry(file, key).value_or(0) * 1024;
}

// A bare root may have no /proc, and then only the peak is known.
int64_t own_memory(std::string_view key) {
  if (const int64_t bytes = kibibyte_entry("/proc/self/status", key); bytes > 0) return bytes;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

// The process's groups of either version with all their ancestors, as a limit may sit on any.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream stream(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(stream, id, ':') &&
                                          std::getline(stream, controllers, ':') &&
                                          std::getline(stream, path);) {
    fs::path folder = root / "sys/fs/cgroup";
    if (!controllers.empty()) {
      if (fmt::format(",{},", controllers).find("," + controller + ",") == std::string::npos)
        continue;
      folder /= controller;
    }
    folders.push_back(folder);
    for (const fs::path& part : fs::path(path).relative_path()) folders.push_back(folder /= part);
  }
  return folders;
}

std::optional<int64_t> cgroup_free_memory(const fs::path& folder) {
  // Above memory.high nothing is killed, but the kernel stalls the process until it is below again.
  auto version2 = read_number(folder / "memory.max");
  if (const auto high = read_number(folder / "memory.high"))
    version2 = std::min(*high, version2.value_or(*high));
  const auto limit = version2 ? version2 : read_number(folder / "memory.limit_in_bytes");
  if (!limit) return std::nullopt;
  int64_t used =
      read_number(folder / (version2 ? "memory.current" : "memory.usage_in_bytes")).value_or(0);
  // The kernel drops cached files before it kills anything.
  for (const std::string_view cache : {"inactive_file", "active_file"}) {
    const std::string key = fmt::format("{}{}", version2 ? "" : "total_", cache);
    used -= read_number_entry(folder / "memory.stat", key).value_or(0);
  }
  return *limit - std::max<int64_t>(used, 0);
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    auto quota = read_number(folder / "cpu.max");
    auto period = read_number(folder / "cpu.max", 1);
    if (!quota) {
      quota = read_number(folder / "cpu.cfs_quota_us");
      period = read_number(folder / "cpu.cfs_period_us");
    }
    if (!quota || !period || *quota <= 0 || *period <= 0) continue;
    const double cores = static_cast<double>(*quota) / static_cast<double>(*period);
    tightest = std::min(cores, tightest.value_or(cores));
  }
  return tightest;
}

// Rounded down: threads that wait for each other lose more to throttling than a part core gives.
int available_cores() {
  const auto cores = static_cast<double>(cores_in_affinity_mask().size());
  return static_cast<int>(std::clamp(cpu_quota().value_or(cores), 1.0, cores));
}

int count_other_running_tasks(std::chrono::microseconds pause, const fs::path& root) {
  constexpr int kLooks = 8;
  int64_t fewest = INT32_MAX;
  for (int look = 0; look < kLooks && fewest > 1; ++look) {
    if (look > 0) std::this_thread::sleep_for(pause);
    fewest = std::min(fewest, read_number_entry(root / "proc/stat", "procs_running").value_or(1));
  }
  return static_cast<int>(std::max<int64_t>(fewest - 1, 0));
}

int64_t shared_free_memory(const fs::path& root) {
  const auto kibibytes = read_number_entry(root / "proc/meminfo", "MemAvailable");
  int64_t free = kibibytes ? *kibibytes * 1024 : total_memory();
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    free = std::min(free, cgroup_free_memory(folder).value_or(free));
  }
  return std::max<int64_t>(free, 0);
}

int64_t free_memory(const fs::path& root) {
  int64_t free = shared_free_memory(root);
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur < INT64_MAX) {
    free = std::min(free, static_cast<int64_t>(address_space.rlim_cur) -
                              kibibyte_entry(root / "proc/self/status", "VmSize"));
  }
  return std::max<int64_t>(free, 0);
}

void return_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

int64_t total_memory() {
  const int64_t bytes = kibibyte_entry("/proc/meminfo", "MemTotal");
  return bytes > 0 ? bytes : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t resident_memory() { return own_memory("VmRSS"); }

int64_t peak_memory() { return own_memory("VmHWM"); }

std::string format_bytes(int64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / (1 << 20);
  if (mebibytes >= 10240) return fmt::format("{:.1f} GiB", mebibytes / 1024);
  return fmt::format("{:.{}f} MiB", mebibytes, mebibytes < 10 ? 1 : 0);
}

}  // namespace enginebench
