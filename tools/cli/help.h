#pragma once

#include "tools/cli/options.h"

namespace enginebench::cli {

// The commands, and the flags of the one that was named or else of all.
std::string help_text(const Options& options);

}  // namespace enginebench::cli
