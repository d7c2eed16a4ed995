#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

// The cores and memory that this process may really use. `root` lets tests supply /proc and /sys.
#include "backends/cpu/affinity.h"

namespace enginebench {

// The tightest CPU quota of the process's control groups, in cores.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

// The affinity mask's cores, cut to the quota.
int available_cores();

// On the whole host. It is the fewest of some looks with that pause between them, so that a task
// that wakes for a moment does not count.
int count_other_running_tasks(std::chrono::microseconds pause,
                              const std::filesystem::path& root = "/");

// What can still be taken without swapping, or passing a limit of the container or the process.
int64_t free_memory(const std::filesystem::path& root = "/");

// The same without the limits that each process has to itself.
int64_t shared_free_memory(const std::filesystem::path& root = "/");

// Gives the system what the heap would keep, beyond what was predicted.
void return_freed_memory();

int64_t total_memory();
int64_t resident_memory();
int64_t peak_memory();

// Such as "512 MiB".
std::string format_bytes(int64_t bytes);

}  // namespace enginebench
