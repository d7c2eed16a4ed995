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
  bool bias_decays = true;
};

Value dense(Graph& graph, const std::string& name, Value x, int64_t units, Activation activation,
            const Parameters& parameters = {});

// The same on the last axis alone, as for tokens.
Value linear(Graph& graph, const std::string& name, Value x, int64_t units,
             const Parameters& parameters = {});

Value conv2d(Graph& graph, const std::string& name, Value x, int64_t filters, const Window& window,
             Activation activation, const Parameters& parameters = {}, int64_t groups = 1);

// A square window without padding.
Window square_window(int64_t size, int64_t stride);

struct BatchNormSettings {
  float decay;  // of the running moments
  float epsilon;
  bool gamma;
};

// Normalises by the running moments, as a model does.
Value batch_norm(Graph& graph, const std::string& name, Value x, const BatchNormSettings& settings);
// The training form of a batch norm with those inputs: it uses the batch's moments, and tracks
// them.
Value batch_norm_in_training(Graph& graph, const std::string& name, const op::BatchNorm& norm,
                             std::vector<Value> inputs);

Value layer_norm(Graph& graph, const std::string& name, Value x, float epsilon);

// Sets the scale to one over the root of a head's width, and gives the dropout a stream of its own.
Value attention(Graph& graph, const std::string& name, op::Attention attention,
                std::vector<Value> inputs);

// Of x [n, tokens, width], those tokens.
Value slice_tokens(Graph& graph, const std::string& name, Value x, int64_t first, int64_t count);
// The same with tokens of zeros before and after its own.
Value pad_tokens(Graph& graph, const std::string& name, Value x, int64_t before, int64_t after);

// A function of core/graph/function_table.h.
Value elementwise(Graph& graph, const std::string& name, Function function,
                  std::vector<Value> operands, float constant = 0);

// The mean over height and width, as [n, 1, 1, channels].
Value global_mean(Graph& graph, const std::string& name, Value x);

// A rate of 0 adds nothing to the graph.
Value dropout(Graph& graph, const std::string& name, Value x, float rate);
// Stochastic depth, which drops whole examples.
Value drop_path(Graph& graph, const std::string& name, Value x, float rate);

}  // namespace enginebench
