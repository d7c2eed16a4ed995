#pragma once

#include <cstdint>

namespace enginebench {

enum class Collective {
  all_reduce,  // every replica gets the sum
  reduce,      // the owner does
  broadcast,   // every replica gets the owner's values
};

// How one replica's training step works with those of the others.
struct Replication {
  enum class Mode { independent, all_reduce, parameter_server };

  bool exchanges() const { return mode != Mode::independent; }

  Mode mode = Mode::independent;
  int rank = 0;
  int size = 1;
  int64_t buckets = 0;  // 0 leaves their number to the model's size
};

}  // namespace enginebench
