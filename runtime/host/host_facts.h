#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace enginebench {

// What a result says of its host. Nothing here identifies the machine or its user.
struct HostFacts {
  std::string cpu;
  std::vector<std::string> instruction_sets;
  int cores = 0;
  int available_cores = 0;
  std::optional<double> cpu_quota;
  int64_t memory_bytes = 0;
  bool container = false;
  std::vector<std::string> gpus;
  std::map<std::string, std::string> libraries;
};

bool is_in_container();

// With or without a driver. `root` lets tests supply /sys.
int count_nvidia_cards(const std::filesystem::path& root = "/");

HostFacts collect_host_facts();

}  // namespace enginebench
