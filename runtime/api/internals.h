#pragma once

#include <functional>

#include "enginebench/trainer.h"
#include "runtime/data/examples.h"
#include "runtime/data/part.h"
#include "runtime/training/hub/model_folder.h"
#include "runtime/training/run.h"

namespace enginebench {

struct Network::Impl {
  using Inputs = std::vector<enginebench::Value>;
  using Build = std::function<enginebench::Value(Graph&, const std::string& name, const Inputs&)>;
  struct Layer {
    std::string name;
    std::vector<size_t> inputs;
    enginebench::Value value;
    uint64_t id;            // unique in the process, so that another network's Value is known
    bool has_batch = true;  // unlike a constant or a parameter
  };

  // Throws, and changes nothing, if the layer does not fit.
  Value add(const std::string& name, const std::vector<Value>& inputs, const Build& build,
            bool is_elementwise = false);
  // For a layer without weights.
  std::string name_for(std::string_view kind) const;
  Value apply(Function function, const std::vector<Value>& inputs, float constant = 0);
  const Layer& layer_of(Value value) const;
  void set_output(Value value, op::LossKind loss, const std::vector<std::string>& class_names = {});
  void name_classes(const std::string& layer, int64_t units, const std::vector<std::string>& names);
  // Throws if the network is not finished.
  const ModelSpec& finished() const;

  ModelSpec spec;
  std::vector<Layer> layers;  // the first is the input
  size_t output = 0;
  bool has_new_last_layer = false;
};

struct Dataset::Impl {
  Impl(LabelledArrays part, const DataSpec& model);
  // Throws if it was made for another kind of input or output.
  const Examples& examples_for(const ModelSpec& spec, bool needs_labels) const;

  DataSpec made_for;
  bool has_labels;
  Examples examples;
};

// Whether it has those of an ONNX file.
bool brings_weights(const Model& model);
// Throws for a network from an ONNX file whose loss is unknown.
void require_loss(const Objective& objective, const std::string& network);

void require_size(const std::string& layer, std::string_view what, int64_t size);

// These two translate the library's options. The first throws if one is out of range.
RunOptions run_options_of(const TrainerOptions& options);
Notify note_of(const TrainerOptions& options);

}  // namespace enginebench
