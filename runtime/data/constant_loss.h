#pragma once

#include "runtime/data/examples.h"

namespace enginebench {

// The validation loss of a model that ignores its input, and always predicts the training set's
// mean, or its classes' shares.
double constant_loss(const DataSpec& model, const TrainingData& data);

// What guessing the most common class scores on those examples, with a standard error of luck.
double lucky_accuracy(const DataSpec& model, const Examples& examples);

}  // namespace enginebench
