#pragma once

#include <array>
#include <functional>

#include "core/error.h"
#include "tools/results/run_groups.h"

// Running two commands against each other, and judging the second.
namespace enginebench {

struct Turns {
  std::array<std::string, 2> commands;  // for a shell
  std::vector<std::string> flags;       // that both get
};

// A, B, B, A and so on, which cancels a steady drift. A stop signal ends it with the pairs so far.
std::array<RunGroups, 2> run_in_turns(const Turns& turns, int64_t repeats,
                                      const std::function<void(double share)>& progress);

// What reading the two sides has brought up, each once.
std::vector<std::string> notes_on(const RunGroups& a, const RunGroups& b);

// Fails if B is slower by more than that, beyond the noise.
ExitCode check_slowdown(const Json& comparisons, double percent, const Notify& note);

}  // namespace enginebench
