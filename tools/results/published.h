#pragma once

#include "tools/results/comparison.h"

namespace enginebench {

// The published results of tf_cnn_benchmarks for the models of these runs. Those with the
// precision and replicas of a run come first, and have its `ratio` to them.
Json published_results(const std::vector<RunGroup>& ours);

Table published_table(const Json& published);

}  // namespace enginebench
