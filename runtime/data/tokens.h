#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/examples.h"
#include "runtime/data/part.h"

// Sequences of tokens, in arrays that have transformers' names and meanings.
namespace enginebench {

inline constexpr int32_t kIgnoredLabel = -100;

// A column for each of the model's inputs, and for a model that labels each token, one of labels.
// Shorter sequences are padded. An error names the array and the first example that is wrong.
std::vector<ExampleTable::Column> encode_tokens(const LabelledArrays& part, const DataSpec& model,
                                                bool with_targets, const MemoryBudget& budget);

}  // namespace enginebench
