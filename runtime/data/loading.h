#pragma once

#include "runtime/data/examples.h"
#include "runtime/data/request.h"

// From paths to a model's examples. Several paths are joined in their order. The request's report
// is told what was read, and what was not.
namespace enginebench {

// A validation part and a test part each stand in for the other if that is missing. The last two
// also fall back on the training part.
enum class Wanted { train, validation, test, validation_or_any, test_or_any };

Examples load_examples(const DataRequest& request, Wanted wanted, bool with_targets);

// Data with no validation or test part gives `validation_share` of its examples: drawn by the seed
// if there is one, else the last.
TrainingData load_training_data(const DataRequest& request, double validation_share,
                                std::optional<uint64_t> seed);

}  // namespace enginebench
