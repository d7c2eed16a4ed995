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
using GoesOn = std::function<bool(int64_t pairs_done, const std::array<RunGroups, 2>& sides)>;
std::array<RunGroups, 2> run_in_turns(const Turns& turns, const GoesOn& goes_on);

// What reading the two sides has brought up, each once.
std::vector<std::string> notes_on(const RunGroups& a, const RunGroups& b);

enum class GateVerdict { passed, failed, undecided };

// Decided once one interval lies wholly below the limit, or all lie above it.
GateVerdict gate_verdict(const Json& comparisons, double percent);

// Fails if B is slower by more than that, beyond the noise. It agrees with a decided verdict.
ExitCode check_slowdown(const Json& comparisons, double percent, const Notify& note);

}  // namespace enginebench
