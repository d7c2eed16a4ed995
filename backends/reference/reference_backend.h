#pragma once

#include <memory>

#include "core/backend.h"

namespace enginebench {

// The oracle: one thread, no fusion, no shared memory, plain loops that accumulate in double.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace enginebench
