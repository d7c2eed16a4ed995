#pragma once

#include "runtime/data/examples.h"

namespace enginebench {

// The validation loss of a model that ignores its input, and always predicts the training set's
// mean, or its classes' shares.
double constant_loss(const DataSpec& model, const TrainingData& data);

}  // namespace enginebench
