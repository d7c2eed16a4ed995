#pragma once

#include "tools/cli/options.h"

namespace enginebench::cli {

// Throws if an output cannot be written, or would replace an input or another output.
void check_output_paths(const Options& options);

// Only for a run that will save there.
void make_train_dir(const Options& options);

}  // namespace enginebench::cli
