#pragma once

#include <span>

#include "tools/verify/conformance.h"

// How far a tensor may be from the reference's, when both were made from the same inputs.
namespace enginebench {

struct Allowance {
  // The precision of the operations that made the tensor.
  Precision precision = Precision::fp32;
  // Errors are relative to the tensor's size, or to this if it is more.
  double least_scale = 0;
  // Whether it may be infinite or NaN where the reference is, as when a loss scale overflows.
  bool may_overflow = false;
};

double root_mean_square(std::span<const float> values);

Verdict compare_tensors(const Case& test, const std::string& name, std::span<const float> actual,
                        std::span<const float> expected, const Allowance& allowance);

}  // namespace enginebench
