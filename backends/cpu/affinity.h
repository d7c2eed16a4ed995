#pragma once

#include <vector>

namespace enginebench {

// The cores in the affinity mask that the process started with.
std::vector<int> cores_in_affinity_mask();

}  // namespace enginebench
