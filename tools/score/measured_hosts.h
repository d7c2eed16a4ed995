#pragma once

#include "tools/results/result_file.h"
#include "tools/results/table.h"

namespace enginebench::score {

// The hosts of measured_hosts.json that ran the same suite, and that of a score's document among
// them, the best at training first.
Table standing_of(const Json& result);

}  // namespace enginebench::score
