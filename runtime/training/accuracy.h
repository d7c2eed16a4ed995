#pragma once

#include "runtime/training/session.h"

namespace enginebench {

// The share of a batch whose label is among the `k` likeliest classes, averaged over the heads.
// A tie goes to the lower class. `labels` holds each head's labels for the batch.
double top_k_accuracy(const CompiledStep& step, const std::vector<std::vector<int32_t>>& labels,
                      int64_t k);

}  // namespace enginebench
