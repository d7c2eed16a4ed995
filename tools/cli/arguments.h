#pragma once

#include <span>

#include "tools/cli/options.h"

namespace enginebench::cli {

// Reads the syntax of tf_cnn_benchmarks: --name=value, --name value, --switch, --noswitch and
// --switch=false, with one dash or two and hyphens for underscores. The last repeat wins.
Options parse_arguments(std::span<const std::string_view> arguments);

// As if the command line had more flags before and after its own.
Options with_flags(const Options& options, std::vector<std::string> weaker,
                   const std::vector<std::string>& stronger = {});

// Those of its flags that a run of bench, which it starts, should get.
std::vector<std::string> flags_for_bench(const Options& options,
                                         std::vector<std::string_view> left_out = {});

}  // namespace enginebench::cli
