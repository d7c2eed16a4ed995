#pragma once

#include "tools/results/run_groups.h"

namespace enginebench {

// What makes the two rates incomparable, such as "model is lenet in A and vgg16 in B". Settings
// that only say how the work is done, such as the device or the precision, are not among it.
std::vector<std::string> different_work(const RunGroup& a, const RunGroup& b);

}  // namespace enginebench
