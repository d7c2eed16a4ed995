#pragma once

#include "runtime/results/sweep.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// Every combination of the lists and the suite. Throws for a flag or value that bench would refuse.
std::vector<SweepRow> plan_sweep(const Options& options);

}  // namespace enginebench::cli
