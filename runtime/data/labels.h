#pragma once

#include "core/graph/example_table.h"
#include "runtime/data/data_spec.h"
#include "runtime/formats/array.h"

namespace enginebench {

// A column for each head that is scored. `y` has their labels side by side, for each example of
// `x`. An error names the array and the first example that is wrong.
std::vector<ExampleTable::Column> encode_labels(const Array& y, const Array& x,
                                                const DataSpec& model);

// What a binary head's unit is to give for an example of that class.
inline float binary_target(int32_t label, int64_t unit, int64_t width) {
  return label == (width == 1 ? 1 : unit) ? 1 : 0;
}

// Ties go to the even bin, as in Donkey Car.
int32_t bin_of(double label, const Bins& bins, int64_t bin_count);

}  // namespace enginebench
