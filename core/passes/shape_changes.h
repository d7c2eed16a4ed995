#pragma once

#include "core/graph/graph.h"

namespace enginebench {

// Merges series of transposes and reshapes. A transpose that moves no value becomes a reshape, and
// a reshape that changes nothing is skipped.
void simplify_shape_changes(Graph& graph);

}  // namespace enginebench
