#pragma once

#include "backends/cpu/program.h"

namespace enginebench::cpu {

// Puts the inputs of a concat inside its output, and leaves a slice inside its input, wherever all
// that write and read them can skip the other channels. Those nodes then have nothing to copy.
void make_views(const Graph& graph, Program& program);

}  // namespace enginebench::cpu
