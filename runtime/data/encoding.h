#pragma once

#include "runtime/data/data_spec.h"
#include "runtime/data/examples.h"
#include "runtime/data/labels.h"
#include "runtime/data/part.h"

namespace enginebench {

// Checks arrays against a model, and converts them to what its steps take. An error names the array
// and the first example that is wrong.
ExampleTable encode(LabelledArrays part, const DataSpec& model, bool with_targets,
                    const MemoryBudget& budget);

// And not grey images that are three pixels wide.
bool is_one_colour_image(const Shape& shape);

// Whether an array of that shape holds examples for the model.
bool takes_examples(const DataSpec& model, const Shape& shape);

}  // namespace enginebench
