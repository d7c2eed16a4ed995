#pragma once

#include <filesystem>
#include <map>

#include "core/stopwatch.h"
#include "tools/doctor/facts.h"

namespace enginebench::doctor {

// Watches what other processes take of the cores. `root` lets tests supply /proc.
class NeighbourWatch {
 public:
  explicit NeighbourWatch(std::filesystem::path root = "/");

  // Since it was made, the busiest first. Processes of one name count as one. Those that a
  // container or the system hides from this one are missing.
  std::vector<Neighbour> busiest() const;

 private:
  struct Process {
    std::string name;
    int64_t ticks;
  };
  std::map<int, Process> read_processes() const;

  std::filesystem::path root_;
  std::map<int, Process> at_start_;
  Stopwatch watch_;
};

}  // namespace enginebench::doctor
