#include "backends/cpu/threads/dependencies.h"

#include <bitset>
#include <map>
#include <set>

namespace enginebench::cpu {
namespace {

using LatestFirst = std::set<int, std::greater<>>;

// Who has touched each address of the arenas.
class AccessHistory {
 public:
  // Adds to `conflicts` the stages that have to come first.
  void record(int stage, const Buffer& buffer, bool writes, LatestFirst& conflicts) {
    for (const Buffer* source : buffer.sources) record(stage, *source, false, conflicts);
    if (buffer.is_on_demand() || buffer.home == Buffer::Home::thread) return;
    // A view counts as all of its parent.
    const Buffer& owner = buffer.owner();
    Stretches& arena = arenas_[owner.home];
    const auto end = split(arena, owner.offset + owner.block.bytes);
    for (auto stretch = split(arena, owner.offset); stretch != end; ++stretch) {
      Users& users = stretch->second;
      if (users.writer >= 0) conflicts.insert(users.writer);
      if (writes) {
        conflicts.insert(users.readers.begin(), users.readers.end());
        users = {stage};
      } else {
        users.readers.push_back(stage);
      }
    }
  }

 private:
  struct Users {
    int writer = -1;                // the last
    std::vector<int> readers = {};  // since then
  };
  // By first address. Each reaches to the next.
  using Stretches = std::map<int64_t, Users>;

  static Stretches::iterator split(Stretches& arena, int64_t address) {
    const auto after = arena.upper_bound(address);
    return arena.try_emplace(address, after == arena.begin() ? Users{} : std::prev(after)->second)
        .first;
  }

  std::map<Buffer::Home, Stretches> arenas_;
};

}  // namespace

std::vector<std::vector<int>> find_dependencies(std::span<const Stage> stages) {
  // Bit d says that a stage comes after the one that is d places before it.
  constexpr size_t kRemembered = 1024;
  std::vector<std::bitset<kRemembered>> ancestors(stages.size());
  std::vector<std::vector<int>> dependencies(stages.size());
  AccessHistory history;
  int last_exchange = -1;
  for (int index = 0; index < std::ssize(stages); ++index) {
    const Stage& stage = stages[index];
    LatestFirst conflicts;
    for (const Buffer* buffer : stage.reads) history.record(index, *buffer, false, conflicts);
    for (const Buffer* buffer : stage.writes) history.record(index, *buffer, true, conflicts);
    conflicts.erase(index);
    if (stage.is_exchange) {
      if (last_exchange >= 0) conflicts.insert(last_exchange);
      last_exchange = index;
    }
    ancestors[index].set(0);
    for (const int earlier : conflicts) {
      const auto distance = static_cast<size_t>(index - earlier);
      if (distance < kRemembered && ancestors[index][distance]) continue;
      ancestors[index] |= ancestors[earlier] << distance;
      dependencies[index].push_back(earlier);
    }
  }
  return dependencies;
}

}  // namespace enginebench::cpu
