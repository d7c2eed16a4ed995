#include "runtime/data/constant_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace enginebench {
namespace {

// Each column has its own mean, as steering and throttle do.
double mean_squared_error(const std::vector<float>& known, const std::vector<float>& asked,
                          size_t columns) {
  std::vector<double> sums(columns);
  for (size_t i = 0; i < known.size(); ++i) sums[i % columns] += known[i];
  const double rows = static_cast<double>(known.size()) / static_cast<double>(columns);
  double sum = 0;
  for (size_t i = 0; i < asked.size(); ++i) {
    const double error = asked[i] - sums[i % columns] / rows;
    sum += error * error;
  }
  return sum / static_cast<double>(asked.size());
}

// One more example of each kind keeps a share of 0 or 1 from costing infinity.
double mean_binary_cross_entropy(const std::vector<float>& known, const std::vector<float>& asked) {
  const double chance =
      std::accumulate(known.begin(), known.end(), 1.0) / static_cast<double>(known.size() + 2);
  const double share =
      std::accumulate(asked.begin(), asked.end(), 0.0) / static_cast<double>(asked.size());
  return -share * std::log(chance) - (1 - share) * std::log(1 - chance);
}

// Without those of tokens that are ignored.
std::vector<int32_t> counted_labels_of(const Examples& examples, size_t head) {
  std::vector<int32_t> labels = examples.labels(0, examples.count())[head];
  std::erase_if(labels, [](int32_t label) { return label < 0; });
  return labels;
}

double mean_cross_entropy(const std::vector<int32_t>& known, const std::vector<int32_t>& asked,
                          int64_t classes) {
  // One more example, spread over all classes, keeps an unseen class from costing infinity.
  std::vector<double> counts(classes, 1 / static_cast<double>(classes));
  for (const int32_t label : known) ++counts[label];
  double sum = 0;
  for (const int32_t label : asked)
    sum -= std::log(counts[label] / static_cast<double>(known.size() + 1));
  return sum / std::max(static_cast<double>(asked.size()), 1.0);
}

}  // namespace

double constant_loss(const DataSpec& model, const TrainingData& data) {
  const Examples& known = data.train;
  const Examples& asked = data.validation;
  double loss = 0;
  for (size_t i = 0; i < model.scored_heads().size(); ++i) {
    const Head& head = model.heads[i];
    const auto mean_loss = [&](const std::vector<float>& seen, const std::vector<float>& unseen) {
      return head.is_binary() ? mean_binary_cross_entropy(seen, unseen)
                              : mean_squared_error(seen, unseen, head.width);
    };
    loss += head.loss.weight * (head.classifies()
                                    ? mean_cross_entropy(counted_labels_of(known, i),
                                                         counted_labels_of(asked, i), head.width)
                                    : mean_loss(known.labels<float>(0, known.count())[i],
                                                asked.labels<float>(0, asked.count())[i]));
  }
  return loss;
}

double lucky_accuracy(const DataSpec& model, const Examples& examples) {
  std::vector<int32_t> labels;
  if (model.classifies()) {
    labels = counted_labels_of(examples, 0);
  } else {
    const auto heads = examples.labels<float>(0, examples.count());
    for (const float target : heads[0]) labels.push_back(target > 0.5F ? 1 : 0);
  }
  const double count = std::max(static_cast<double>(labels.size()), 1.0);
  std::vector<double> counts(model.heads[0].classes());
  for (const int32_t label : labels) ++counts[label];
  const double share = std::ranges::max(counts) / count;
  return share + std::sqrt(share * (1 - share) / count);
}

}  // namespace enginebench
