#pragma once

#include "core/backend.h"
#include "tools/verify/cases.h"

namespace enginebench {

struct Verdict {
  double error = 0;  // in one tensor, relative to that tensor's scale
  double tolerance = 1;
  std::string worst_tensor;

  bool passed() const { return error <= tolerance; }
};

// The one that is nearer to its tolerance, or further past it.
Verdict worse(const Verdict& a, const Verdict& b);

// Runs the case fused on the backend, and as it is on the reference, in the backend's precision.
// The reference checks each tensor that the backend made and then goes on from it, so both have the
// same ReLU masks and pooling choices, and no error adds up with depth.
Verdict check_case(Case test, const Backend& backend);

}  // namespace enginebench
