#pragma once

#include "core/graph/graph.h"

namespace enginebench {

// Multiply-accumulates of dense layers and direct convolutions, padded taps included.
// Other operations count as none.
int64_t multiply_accumulates(const Graph& graph, const Node& node);
int64_t multiply_accumulates(const Graph& graph);

int64_t parameter_count(const std::vector<Variable>& variables);

}  // namespace enginebench
