#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// For a run on tubs, adds the settings of the car and says which. It also settles the files that
// training leaves: the car's, the checkpoint beside that, and the loss plot.
Options with_pilot_options(Options options, Console& console);

}  // namespace enginebench::cli
