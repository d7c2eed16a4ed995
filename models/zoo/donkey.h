#pragma once

#include "models/model.h"

namespace enginebench {

// The two pilots of Donkey Car 5, with its layer names.
Model donkey_linear(const ModelOptions& options);
Model donkey_categorical(const ModelOptions& options);

}  // namespace enginebench
