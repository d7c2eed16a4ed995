#pragma once

#include <span>

#include "tools/cli/options.h"

namespace enginebench::cli {

// Reads the syntax of tf_cnn_benchmarks: --name=value, --name value, --switch, --noswitch and
// --switch=false, with one dash or two and hyphens for underscores. The last repeat wins.
Options parse_arguments(std::span<const std::string_view> arguments);

}  // namespace enginebench::cli
