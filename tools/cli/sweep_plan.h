#pragma once

#include "tools/cli/options.h"
#include "tools/results/sweep.h"

namespace enginebench::cli {

// Every combination of the lists and the suite. Throws for a flag or value that bench would refuse.
std::vector<SweepRow> plan_sweep(const SweepOptions& options);

}  // namespace enginebench::cli
