#pragma once

#include "core/backend.h"
#include "core/graph/graph.h"

namespace enginebench {

// Drops the nodes that nothing needs, and merges neighbours into the fused forms that the backend
// supports. Inputs, outputs and variables keep their places and, to rounding, their values.
Graph fuse(Graph graph, const Backend& backend);

}  // namespace enginebench
