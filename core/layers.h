#pragma once

#include <string>

#include "core/graph.h"

// Layers with their parameters, named LAYER.weight and LAYER.bias. Weights start Glorot-uniform and
// biases at zero, as in Keras.
namespace enginebench {

enum class Activation { none, relu };

Value dense(Graph& graph, const std::string& name, Value x, int64_t units, Activation activation);

Value conv2d(Graph& graph, const std::string& name, Value x, int64_t filters, const Window& window,
             Activation activation);

// A square window without padding.
Window square_window(int64_t size, int64_t stride);

// A rate of 0 adds nothing to the graph.
Value dropout(Graph& graph, const std::string& name, Value x, float rate);

}  // namespace enginebench
