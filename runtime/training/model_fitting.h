#pragma once

#include "runtime/data/outline.h"
#include "runtime/training/model_choice.h"

// What a model takes from its data: its input's size, its classes, and perhaps its very kind.
namespace enginebench {

// Labels above this are measures, or the tokens of a vocabulary, unless the user says otherwise.
inline constexpr int64_t kMostUsualClasses = 1000;

// The name in the zoo of a model that learns such data.
std::string model_for_data(const DataOutline& data);

enum class StartingWeights {
  random,
  checkpoint,  // of a run of ours, which knows its classes
  foreign,     // made for some other task
};
// `checkpoint` may be null.
StartingWeights weights_in(const Checkpoint* checkpoint);

// Returns whether trained weights of the last layer, if there are any, no longer suit it.
bool fit_model_to_data(ModelSpec& spec, const DataOutline& data, const ModelChoice& choice,
                       StartingWeights weights, const Notify& note);

// The part of that which a trained model can bear.
void fit_sequence_length(ModelSpec& spec, const DataOutline& data, const ModelChoice& choice);

}  // namespace enginebench
