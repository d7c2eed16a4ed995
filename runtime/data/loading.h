#pragma once

#include "runtime/data/data_files.h"
#include "runtime/data/examples.h"
#include "runtime/data/request.h"

// From paths to a model's examples. Several paths are joined in their order.
namespace enginebench {

Examples load_examples(const DataRequest& request, Wanted wanted, bool with_targets);

// Data with no test part gives `validation_share` of its examples: drawn by the seed if there is
// one, else the last.
TrainingData load_training_data(const DataRequest& request, double validation_share,
                                std::optional<uint64_t> seed);

}  // namespace enginebench
