#pragma once

#include "runtime/training/session.h"

// A tie between classes goes to the lower one, and a negative label does not count.
namespace enginebench {

// The share of a batch whose label is among the `k` likeliest classes, averaged over the heads.
// `labels` holds each head's labels for the batch.
double top_k_accuracy(const CompiledStep& step, const std::vector<std::vector<int32_t>>& labels,
                      int64_t k);

// How often each class was the answer for each label, by {label, answer}.
using Confusion = std::map<std::pair<int32_t, int32_t>, int64_t>;

// `rows` has the probabilities of all classes for each label. All answers go into `confusion`,
// unless that is null.
int64_t count_right_answers(std::span<const float> rows, std::span<const int32_t> labels,
                            Confusion* confusion);
// Of probabilities that are on the same side of one half as their targets. In `confusion`, the
// sides are classes 0 and 1.
int64_t count_right_sides(std::span<const float> chances, std::span<const float> targets,
                          Confusion* confusion);

}  // namespace enginebench
