#pragma once

#include "core/graph/graph.h"

namespace enginebench::cpu {

// Normalises again just before a weight gradient, instead of keeping the result from the forward
// pass. Batch norm's own gradient keeps its input anyway, and reads it right afterwards.
Graph with_recomputation(Graph graph);

}  // namespace enginebench::cpu
