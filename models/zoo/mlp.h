#pragma once

#include "models/model.h"

namespace enginebench {

Model mnist_mlp(const ModelOptions& options);
Model boston_mlp(const ModelOptions& options);

}  // namespace enginebench
