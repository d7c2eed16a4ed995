#pragma once

#include "tools/results/result_file.h"

// Runs of bench in processes of their own, which makes them independent of each other.
namespace enginebench {

// The run's document, or null after a stop signal. Throws the run's own error.
Json run_bench(const std::vector<std::string>& flags);

// The flags that choose a result's device again, and those that also choose a run's work. No result
// names its files, so flags for a model's file or for data are not among them.
std::vector<std::string> device_flags_of(const Json& result);
std::vector<std::string> flags_of_run(const Json& run);

}  // namespace enginebench
