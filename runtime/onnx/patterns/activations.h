#pragma once

#include "core/graph/graph.h"

namespace enginebench::onnx::importer {

// Where elementwise nodes compute GELU, SiLU or the like from one value, the last of them becomes
// that function. They are judged by their results, so any order of the pieces will do.
void recognise_activations(Graph& graph);

}  // namespace enginebench::onnx::importer
