#pragma once

#include <vector>

#include "core/bytes.h"
#include "core/graph/tensor_type.h"

namespace enginebench {

// Examples in the form that a step takes: one column for each of its inputs.
struct ExampleTable {
  struct Column {
    int64_t example_bytes = 0;
    Bytes bytes;
  };

  int64_t count = 0;
  DType input_type = DType::f32;
  std::vector<Column> columns;
};

}  // namespace enginebench
