#pragma once

#include <vector>

#include "core/graph/graph.h"

namespace enginebench {

// Consecutive parameters whose gradients travel together.
struct Bucket {
  size_t first;
  size_t end;
  int owner;  // as a parameter server
};

// From the last parameter to the first, as the backward pass comes to them.
std::vector<Bucket> make_buckets(const std::vector<Variable>& parameters,
                                 const Replication& replication);

}  // namespace enginebench
