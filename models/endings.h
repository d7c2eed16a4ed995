#pragma once

#include "models/model.h"

// The last nodes of an imported model. Its outputs are a file's, so an activation and changes
// of layout may follow the layer that gives the logits.
namespace enginebench {

enum class FinalActivation { none, softmax, log_softmax, sigmoid };

std::string_view name_of(FinalActivation activation);
// Whether it makes one distribution of each row of logits.
inline bool is_over_classes(FinalActivation activation) {
  return activation == FinalActivation::softmax || activation == FinalActivation::log_softmax;
}

// Null for an input or a variable.
const Node* maker_of(const Graph& graph, Value value);
// The same, but null unless its second input is a parameter that no other node reads.
const Node* layer_making(const Graph& graph, Value value);

FinalActivation final_activation(const Graph& graph, Value output);
// Over the last axis.
Value add_activation(Graph& graph, const std::string& name, FinalActivation activation, Value x);
// What the output would be without it.
Value without_final_activation(Graph& graph, Value output);

// A dense layer or convolution that shares no weights, and has a unit for each of the classes.
struct LastLayer {
  std::vector<std::string> variables;  // its weights, then its bias if it has one
  Value result;                        // with the classes last, and resized if the output is
};
// Of the first output.
std::optional<LastLayer> find_last_layer(const Model& model);

// Whether the classes of the first output lie on axis 1 of three or more, and not on the last.
// Unset if neither a softmax nor a last layer shows where they are.
std::optional<bool> has_classes_first(const Model& model);
// The same for the channels of any first output, to judge by how the graph transposes it.
bool has_channels_first(const Model& model);

// These move axis 1 to the end, and back. The first adds no node if it can undo one.
Value move_classes_last(Graph& graph, const std::string& name, Value x);
Value move_classes_first(Graph& graph, const std::string& name, Value x);
// x itself, if its axes after the first are those already.
Value reshaped(Graph& graph, const std::string& name, Value x, Shape trailing);

}  // namespace enginebench
