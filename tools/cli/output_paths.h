#pragma once

#include "tools/cli/options.h"

namespace enginebench::cli {

// Throws if an output cannot be written, or would replace an input or another output.
void check_output_paths(const Options& options);

}  // namespace enginebench::cli
