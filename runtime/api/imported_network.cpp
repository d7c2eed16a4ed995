// What the library does for a network from an ONNX file.
#include "core/names.h"
#include "runtime/api/internals.h"
#include "runtime/training/imported/import_source.h"

namespace enginebench {

bool brings_weights(const Model& model) {
  return model.import_source && model.import_source->document;
}

void require_loss(const Objective& objective, const std::string& network) {
  if (!objective.is_scored)
    throw bad_input("{} has no loss, so it can only predict; name one in OnnxOptions::loss",
                    network);
}

Network Network::from_onnx(const std::filesystem::path& file, const OnnxOptions& options) {
  ModelChoice choice{.options = {.dropout = options.dropout}, .onnx = file};
  if (options.dropout && !(options.dropout >= 0 && options.dropout < 1))
    throw bad_input("in the options, dropout must be from 0 to below 1");
  for (const auto& [name, shape] : options.input_shapes) {
    for (const int64_t extent : shape) require_size(name, "each axis", extent);
    choice.input_shapes[name] = shape;
  }
  if (!options.loss.empty())
    choice.loss = static_cast<op::LossKind>(choose("loss", options.loss, kLossNames));
  const auto [model, recipe] = choose_model(choice, nullptr, CheckpointUse::inference);
  Network network(model.name, {1});
  network.impl_->spec = {model, {recipe.objectives, recipe.preprocessing, recipe.classes}};
  check_spec(network.impl_->spec);
  return network;
}

std::vector<Network::Signature> Network::inputs() const {
  const Model& model = impl_->spec.model;
  std::vector<Signature> list;
  list.reserve(model.input_names.size());
  for (size_t i = 0; i < model.input_names.size(); ++i)
    list.push_back({model.input_names[i], model.given_input_shape(i), model.takes_integers(i)});
  return list;
}

std::vector<Network::Signature> Network::outputs() const {
  const Model& model = impl_->spec.model;
  std::vector<Signature> list;
  list.reserve(model.output_names.size());
  for (size_t i = 0; i < model.output_names.size(); ++i)
    list.push_back({model.output_names[i], model.output_shape(i)});
  return list;
}

}  // namespace enginebench
