#pragma once

#include "enginebench/dataset.h"
#include "models/model.h"
#include "runtime/data/examples.h"
#include "runtime/data/part.h"

namespace enginebench {

struct Network::Impl {
  using Inputs = std::vector<enginebench::Value>;
  // Each step has a graph of its own, to which the layers are added again.
  using Build = std::function<enginebench::Value(Graph&, const std::string& name, const Inputs&,
                                                 bool training)>;
  struct Layer {
    std::string name;
    std::vector<size_t> inputs;
    Build build;
    uint64_t id;  // unique in the process, so that another network's Value is known
    Shape shape;  // of one example
  };

  // Throws, and changes nothing, if the layer does not fit.
  Value add(const std::string& name, const std::vector<Value>& inputs, Build build);
  // For a layer without weights.
  Value add_unnamed(std::string_view kind, const std::vector<Value>& inputs, Build build);
  size_t index_of(Value value) const;
  void set_output(Value value, op::LossKind loss);
  // Throws if the network is not finished.
  Model model() const;

  std::string name;
  std::vector<Layer> layers;  // the first is the input
  std::optional<Head> head;
  size_t output = 0;
};

struct Dataset::Impl {
  Impl(LabelledArrays part, const Model& model);

  // Throws if it was made for another kind of input or output.
  const Examples& examples_for(const Model& model, bool needs_labels) const;

  Shape input_shape;
  Head head;
  bool has_labels;
  Examples examples;
  uint64_t fingerprint;
};

}  // namespace enginebench
