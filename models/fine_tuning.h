#pragma once

#include "models/recipe.h"

// What turns a trained model into the start of another. It works on any model's graph.
namespace enginebench {

// The names of the weights, and of the bias if there is one, of the layer that makes the only
// output, or an imported model's first. Empty if there is none, or if other layers share them.
std::vector<std::string> last_layer_of(const Model& model);

// Gives that layer another number of units. Its tensors keep their names. Throws if there is none.
void resize_last_layer(Model& model, int64_t units);

// A short run with a low rate and gentle crops, so that the weights keep what they know.
void use_fine_tuning_defaults(ModelSpec& spec);

}  // namespace enginebench
