#pragma once

#include "tools/cli/console.h"
#include "tools/cli/options.h"

// The forms of bench that take several runs, each in a process of its own.
namespace enginebench::cli {

// For --batch_size=auto.
Options with_fastest_batch(const Options& options, Console& console);

// For --repeats.
ExitCode repeated_bench(const Options& options, Console& console);

}  // namespace enginebench::cli
