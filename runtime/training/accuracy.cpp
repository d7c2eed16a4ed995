#include "runtime/training/accuracy.h"

#include <algorithm>
#include <array>

namespace enginebench {

double top_k_accuracy(const CompiledStep& step, const std::vector<std::vector<int32_t>>& labels,
                      int64_t k) {
  int64_t hits = 0;
  size_t total = 0;
  for (size_t head = 0; head < labels.size(); ++head) {
    const std::span<const float> all = step.executable->output(step.prediction_outputs[head]);
    const size_t classes = all.size() / labels[head].size();
    for (size_t n = 0; n < labels[head].size(); ++n) {
      if (labels[head][n] < 0) continue;
      ++total;
      const std::span<const float> row = all.subspan(n * classes, classes);
      const size_t label = labels[head][n];
      int64_t ahead = 0;
      for (size_t i = 0; i < classes; ++i) {
        const bool behind = i < label ? row[i] < row[label] : row[i] <= row[label];
        ahead += behind ? 0 : 1;
      }
      hits += ahead < k ? 1 : 0;
    }
  }
  return static_cast<double>(hits) / static_cast<double>(std::max<size_t>(total, 1));
}

int64_t count_right_answers(std::span<const float> rows, std::span<const int32_t> labels,
                            Confusion* confusion) {
  const size_t classes = rows.size() / labels.size();
  int64_t right = 0;
  for (size_t n = 0; n < labels.size(); ++n) {
    if (labels[n] < 0) continue;
    const std::span<const float> row = rows.subspan(n * classes, classes);
    const auto answer = static_cast<int32_t>(std::ranges::max_element(row) - row.begin());
    right += answer == labels[n] ? 1 : 0;
    if (confusion != nullptr) ++(*confusion)[{labels[n], answer}];
  }
  return right;
}

int64_t count_right_sides(std::span<const float> chances, std::span<const float> targets,
                          Confusion* confusion) {
  std::array<int64_t, 4> counts{};  // by label, and then by answer
  for (size_t i = 0; i < targets.size(); ++i)
    ++counts[(targets[i] > 0.5F ? 2 : 0) + (chances[i] > 0.5F ? 1 : 0)];
  for (int32_t i = 0; confusion != nullptr && i < 4; ++i) {
    if (counts[i] > 0) (*confusion)[{i / 2, i % 2}] += counts[i];
  }
  return counts[0] + counts[3];
}

}  // namespace enginebench
