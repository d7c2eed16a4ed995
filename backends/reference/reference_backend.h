#pragma once

#include <memory>

#include "core/backend.h"

namespace enginebench {

// Called after each node, with the graph's tensors by their Value. It may change them.
using NodeHook =
    std::function<void(const Node& node, const std::function<std::span<float>(Value)>& tensor)>;

// The oracle: one thread, no fusion, no shared memory, plain loops that accumulate in double.
// It holds every tensor as fp32, and rounds each result to its type in the graph.
std::unique_ptr<Backend> make_reference_backend(Precision precision = Precision::fp32,
                                                NodeHook after_node = {});

}  // namespace enginebench
