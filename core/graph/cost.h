#pragma once

#include "core/graph/graph.h"

namespace enginebench {

// Multiply-accumulates of matrix products, attention and direct convolutions, padded taps included.
// Scores that a causal mask hides or a gradient computes again count as none, as do all other
// operations.
int64_t multiply_accumulates(const Graph& graph, const Node& node);
int64_t multiply_accumulates(const Graph& graph);

// If each node reads its inputs and writes its outputs once.
int64_t moved_bytes(const Graph& graph, const Node& node);
int64_t moved_bytes(const Graph& graph);

int64_t parameter_count(const std::vector<Variable>& variables);

}  // namespace enginebench
