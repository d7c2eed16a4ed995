#pragma once

#include "models/model.h"
#include "runtime/data/data_files.h"
#include "runtime/data/examples.h"

// From paths to a model's examples. Several paths are joined in their order.
namespace enginebench {

struct DataRequest {
  std::vector<std::filesystem::path> paths;
  const Model& model;
  MemoryBudget budget;
};

Examples load_examples(const DataRequest& request, Wanted wanted, bool with_targets);

// Data with no test part gives `validation_share` of its examples: drawn by the seed if there is
// one, else the last.
TrainingData load_training_data(const DataRequest& request, double validation_share,
                                std::optional<uint64_t> seed);

}  // namespace enginebench
