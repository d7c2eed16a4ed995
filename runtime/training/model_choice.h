#pragma once

#include "runtime/training/checkpoint.h"

namespace enginebench {

// Which model a user has asked for. If they name none, it is the checkpoint's, or else mnist_mlp.
struct ModelChoice {
  bool is_named() const { return name || folder || onnx || own; }

  std::optional<std::string> name = {};  // in the zoo
  ZooOptions options = {};
  std::optional<ModelSpec> own = {};                 // from the library, instead of all else
  std::optional<std::filesystem::path> folder = {};  // of timm or transformers, with weights
  bool classes_from_data = false;
  std::vector<std::string> frozen = {};  // patterns of tensors' names, or "backbone"
  std::optional<op::LossKind> loss = {};

  std::optional<std::filesystem::path> onnx = {};
  // Of one example, by the name of an imported model's input, which is empty for its only one.
  std::map<std::string, Shape> input_shapes = {};
  bool awaits_data = false;  // if so, an imported model is settled only by fitting it to that
};

// How much of a checkpoint a run takes over. Each includes those before it.
enum class CheckpointUse {
  starting_point,  // the model, its preprocessing, and classes that the data may replace
  inference,       // the dropout rate
  benchmark,       // the batch size
  training,        // the whole recipe
};

// `checkpoint` may be null.
ModelSpec choose_model(
    const ModelChoice& choice, const Checkpoint* checkpoint, CheckpointUse use,
    const Notify& note = [](const std::string& /*text*/) {});

// For a model that is not imported. Throws if it cannot be trained with that loss.
void apply_loss(op::LossKind loss, ModelSpec& spec);

// Builds the network again. Only the zoo's, and those of a config, have such options.
void rebuild_model(ModelSpec& spec, const ZooOptions& options);
bool can_be_rebuilt(const Model& model);

// The model of the zoo that a file of bare weights is for, whatever the size of its last layer.
std::optional<std::string> model_for_weights(const Checkpoint& weights, const ZooOptions& options);

// The default recipe for that model, with the losses, preprocessing and classes of `spec`'s own.
Recipe default_recipe(const ModelSpec& spec);

}  // namespace enginebench
