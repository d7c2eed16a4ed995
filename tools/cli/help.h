#pragma once

#include "tools/cli/flags.h"

namespace enginebench::cli {

std::string_view summary_of(Command command);

// The flags that the help shows for any of these commands.
std::vector<Flag> listed_flags(Commands commands);

// Such as --threads=N.
std::string usage_of(const Flag& flag);

// The help of the command that was named, or else the list of commands.
std::string help_text(const Options& options);

}  // namespace enginebench::cli
