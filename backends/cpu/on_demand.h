#pragma once

#include "backends/cpu/program.h"

namespace enginebench::cpu {

// Whether the node takes that input a piece at a time and in order, so that it need not be stored.
bool reads_on_demand(const Graph& graph, const Node& node, size_t input, const Target& target);

// Marks the results of batch norms and chains that are never stored. Each reader computes the piece
// that it needs, in the cache, which is faster than a pass over memory to write and one to read.
void choose_on_demand(const Graph& graph, const Target& target, Program& program);

}  // namespace enginebench::cpu
