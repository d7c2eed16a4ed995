#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"

namespace enginebench::cli {

// For a run on tubs, adds the settings of the car and says which. It also settles the names of the
// car's file and of the checkpoint beside that.
Options with_pilot_options(Options options, Console& console);

}  // namespace enginebench::cli
