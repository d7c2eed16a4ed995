#include "tools/doctor/neighbours.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "runtime/files/escaping.h"

namespace enginebench::doctor {

NeighbourWatch::NeighbourWatch(std::filesystem::path root)
    : root_(std::move(root)), at_start_(read_processes()) {}

std::map<int, NeighbourWatch::Process> NeighbourWatch::read_processes() const {
  constexpr int kFieldsBeforeTimes = 11;
  std::map<int, Process> processes;
  std::error_code ended;
  for (std::filesystem::directory_iterator entry(root_ / "proc", ended), end; entry != end;
       entry.increment(ended)) {
    const auto id = static_cast<int>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (id <= 0 || id == getpid()) continue;
    // Such as "12 (a name) R 1 ...". The name may hold any character.
    std::string line;
    std::getline(std::ifstream(entry->path() / "stat"), line, '\0');
    const size_t open = line.find('(');
    const size_t close = line.rfind(')');
    if (close == std::string::npos || open > close) continue;
    std::istringstream fields(line.substr(close + 1));
    std::string skipped;
    for (int i = 0; i < kFieldsBeforeTimes; ++i) fields >> skipped;
    int64_t user = 0;
    int64_t system = 0;
    if (fields >> user >> system)
      processes[id] = {escaped(line.substr(open + 1, close - open - 1)), user + system};
  }
  return processes;
}

std::vector<Neighbour> NeighbourWatch::busiest() const {
  constexpr double kLeastCores = 0.1;
  constexpr size_t kMost = 3;
  const std::map<int, Process> now = read_processes();
  const double ticks_of_a_core = watch_.seconds() * static_cast<double>(sysconf(_SC_CLK_TCK));
  std::map<std::string, Neighbour> by_name;
  std::map<std::string, int64_t> most_ticks;
  for (const auto& [id, process] : now) {
    const auto before = at_start_.find(id);
    const int64_t ticks = process.ticks - (before == at_start_.end() ? 0 : before->second.ticks);
    if (ticks <= 0) continue;
    Neighbour& neighbour = by_name[process.name];
    neighbour.name = process.name;
    neighbour.cores += static_cast<double>(ticks) / ticks_of_a_core;
    ++neighbour.processes;
    if (ticks <= most_ticks[process.name]) continue;
    most_ticks[process.name] = ticks;
    neighbour.pid = id;
  }
  std::vector<Neighbour> found;
  for (const auto& [name, neighbour] : by_name) {
    if (neighbour.cores >= kLeastCores) found.push_back(neighbour);
  }
  std::ranges::stable_sort(found, std::greater(), &Neighbour::cores);
  found.resize(std::min(found.size(), kMost));
  return found;
}

}  // namespace enginebench::doctor
