#pragma once

#include "core/error.h"
#include "core/graph/example_table.h"
#include "runtime/data/data_spec.h"
#include "runtime/data/part.h"

// From arrays to a model's inputs. An error names the array and the first example that is wrong.
namespace enginebench {

// Null if it is absent and may be. Throws if it may not.
const Array* array_for(size_t input, const LabelledArrays& part, const DataSpec& model);

float finite_value(const Array& array, int64_t index, const std::optional<Scaling>& scaling = {});
// Without a limit, it may be negative too.
int32_t integer_below(int64_t limit, const Array& array, int64_t index, const std::string& model,
                      std::string_view remedy);

// Bytes stay bytes, and all else must be floats.
ExampleTable::Column encode_first_input(Array x, const MemoryBudget& budget);

// Whether examples of that shape are those of the input, or an image for a row of as many values.
bool fits_input(const Shape& example, const Shape& input);
// `wanted` is the input's shape, as in "[n, 3, height, width]".
Error wrong_input_shape(const std::string& origin, const Shape& example, const std::string& model,
                        const std::string& wanted, bool may_be_other_layout);
// Turns [n, channels, height, width] into [n, height, width, channels].
void move_channels_last(Array& images, const MemoryBudget& budget);

// A column for each input of an imported model. It may take the arrays' bytes.
ExampleTable encode_named_inputs(LabelledArrays& part, const DataSpec& model,
                                 const MemoryBudget& budget);

}  // namespace enginebench
