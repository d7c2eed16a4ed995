#pragma once

#include "runtime/onnx/export/graph_writer.h"

// For each operation that a model can hold, the ONNX nodes that compute it. Each of these defines
// the node's first output.
namespace enginebench::onnx::exporting {

// functions.cpp
void write(GraphWriter& out, const Node& node, const op::Constant& op);
void write(GraphWriter& out, const Node& node, const op::Elementwise& op);
void write(GraphWriter& out, const Node& node, const op::ToFloat& op);
void write(GraphWriter& out, const Node& node, const op::ToInteger& op);

// layers.cpp. A product may take in the addition of its bias, and then defines that result instead.
void write(GraphWriter& out, const Node& node, const op::Dense& op);
void write(GraphWriter& out, const Node& node, const op::Conv& op);
void write(GraphWriter& out, const Node& node, const op::ConvGradInput& op);
void write(GraphWriter& out, const Node& node, const op::MatMul& op);
void write(GraphWriter& out, const Node& node, const op::Embedding& op);
void write(GraphWriter& out, const Node& node, const op::BatchNorm& op);
void write(GraphWriter& out, const Node& node, const op::LayerNorm& op);
void write(GraphWriter& out, const Node& node, const op::MaxPool& op);
void write(GraphWriter& out, const Node& node, const op::AveragePool& op);
void write(GraphWriter& out, const Node& node, const op::Dropout& op);
void write(GraphWriter& out, const Node& node, const op::Softmax& op);

// attention.cpp
void write(GraphWriter& out, const Node& node, const op::Attention& op);

// copies.cpp
void write(GraphWriter& out, const Node& node, const op::Concat& op);
void write(GraphWriter& out, const Node& node, const op::Slice& op);
void write(GraphWriter& out, const Node& node, const op::Pad& op);
void write(GraphWriter& out, const Node& node, const op::Gather& op);
void write(GraphWriter& out, const Node& node, const op::Reorder& op);
void write(GraphWriter& out, const Node& node, const op::Reshape& op);
void write(GraphWriter& out, const Node& node, const op::Transpose& op);

}  // namespace enginebench::onnx::exporting
