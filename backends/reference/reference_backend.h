#pragma once

#include <memory>

#include "core/backend.h"

namespace enginebench {

// The oracle: one thread, no fusion, no shared memory, plain loops that accumulate in double.
// It holds every tensor as fp32, and rounds where a device of that precision does.
std::unique_ptr<Backend> make_reference_backend(Precision precision = Precision::fp32);

}  // namespace enginebench
