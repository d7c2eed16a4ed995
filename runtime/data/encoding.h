#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/examples.h"
#include "runtime/data/part.h"

namespace enginebench {

// Checks arrays against a model, and converts them to what its steps take. An error names the array
// and the first example that is wrong.
ExampleTable encode(LabelledArrays part, const DataSpec& model, bool with_targets,
                    const MemoryBudget& budget);

// The same for labels alone: `y` has a row for each example of `x`, with a number for each head.
std::vector<ExampleTable::Column> encode_labels(const Array& y, const Array& x,
                                                const DataSpec& model);

// Whether an array of that shape holds examples for the model.
bool takes_examples(const DataSpec& model, const Shape& shape);

// Ties go to the even bin, as in Donkey Car.
int32_t bin_of(double label, const Bins& bins, int64_t bin_count);

}  // namespace enginebench
