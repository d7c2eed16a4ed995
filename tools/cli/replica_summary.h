#pragma once

#include "runtime/training/session.h"
#include "tools/cli/console.h"

namespace enginebench::cli {

// What the replicas of a finished run know only together. All of them must make one.
struct ReplicaSummary {
  explicit ReplicaSummary(const Session& session);

  // Prints nothing for one replica.
  void print(Console& console) const;

  int64_t peak_memory;
  int64_t expected_memory;
  StepCosts costs;
  bool are_identical;
};

}  // namespace enginebench::cli
