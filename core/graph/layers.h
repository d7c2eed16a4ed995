#pragma once

#include <string>

#include "core/graph/graph.h"

// Layers with their variables, which are named as in PyTorch: LAYER.weight, LAYER.bias and so on.
namespace enginebench {

enum class Activation { none, relu };

// A bias starts at zero. Weights start Glorot-uniform, as in Keras, unless this says otherwise.
struct Parameters {
  bool bias = true;
  std::optional<Initializer> weights = {};
};

Value dense(Graph& graph, const std::string& name, Value x, int64_t units, Activation activation,
            const Parameters& parameters = {});

Value conv2d(Graph& graph, const std::string& name, Value x, int64_t filters, const Window& window,
             Activation activation, const Parameters& parameters = {});

// A square window without padding.
Window square_window(int64_t size, int64_t stride);

struct BatchNormSettings {
  float decay;  // of the running moments
  float epsilon;
  bool gamma;
};

// Training uses the batch's moments and tracks them. Otherwise the tracked ones are used.
Value batch_norm(Graph& graph, const std::string& name, Value x, const BatchNormSettings& settings,
                 bool training);

// The mean over height and width, as [n, 1, 1, channels].
Value global_mean(Graph& graph, const std::string& name, Value x);

// A rate of 0 adds nothing to the graph.
Value dropout(Graph& graph, const std::string& name, Value x, float rate);

}  // namespace enginebench
