#pragma once

#include <string_view>
#include <vector>

#include "core/graph/ops.h"

namespace enginebench {

// The output types of an unfused operation. An error names the layer, the rule and the shapes.
std::vector<TensorType> infer_types(std::string_view layer, const Op& op,
                                    const std::vector<TensorType>& inputs);

}  // namespace enginebench
