#pragma once

#include "core/graph/graph.h"

namespace enginebench {

// Appends to the outputs every tensor of floats that one node hands to another. Apply it after
// fusion: the backends then run the same kernels in the same memory, and only add copies.
Graph with_trace(Graph fused);

}  // namespace enginebench
