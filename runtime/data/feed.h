#pragma once

#include "models/step_graph.h"
#include "runtime/data/examples.h"

namespace enginebench {

// An endless supply of full batches for one benchmark step. A replica gets its part of each global
// batch.
class Feed {
 public:
  virtual ~Feed() = default;
  virtual void next(Executable& step) = 0;
  // The classes of the last batch, for each head of a classifier.
  virtual std::vector<std::vector<int32_t>> labels() const = 0;
};

// One random batch, scaled like real data, which stays on the device. ImageNet's gets new labels at
// every step, as in tf_cnn_benchmarks.
std::unique_ptr<Feed> make_synthetic_feed(const ModelSpec& spec, const StepKind& kind,
                                          Executable& step, int rank = 0);

// Goes round the examples in one shuffled order.
std::unique_ptr<Feed> make_cycling_feed(const Examples& examples, const StepKind& kind,
                                        uint64_t seed, const Replication& replication = {});

}  // namespace enginebench
