#pragma once

#include "runtime/training/model_fitting.h"

namespace enginebench {

struct ImportedFit {
  const ModelChoice& choice;
  StartingWeights weights;  // `random` stands for those of the ONNX file
  bool trains;
  const Notify& note;
};

// Settles an imported model's sizes, last layer and loss. `data` is null if there is none. Returns
// whether the last layer is new.
bool fit_imported_model(ModelSpec& spec, const DataOutline* data, const ImportedFit& fit);

}  // namespace enginebench
