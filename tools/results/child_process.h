#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/error.h"

namespace enginebench {

struct ChildResult {
  int exit_code = 0;  // 128 + the signal, if one killed it
  std::string out;
  std::string err;
  bool ran_out_of_time = false;

  // Its own words, or else how it ended.
  std::string failure() const;
  // Its own, if that is one of ours for a failure.
  ExitCode failure_code() const;
};

// Runs a program to its end, or kills it after that long. A stop signal is passed on to it.
ChildResult run_child(const std::vector<std::string>& command, double most_seconds = INFINITY);

}  // namespace enginebench
