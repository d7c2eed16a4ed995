#pragma once

#include "runtime/formats/array.h"

namespace enginebench {

// Whether a file with these first four bytes is IDX, the format of MNIST.
bool is_idx(std::string_view start);

Shape read_idx_shape(ByteSource& source);
Array read_idx(ByteSource& source, const MemoryBudget& budget);

}  // namespace enginebench
