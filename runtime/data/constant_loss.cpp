#include "runtime/data/constant_loss.h"

#include <cmath>
#include <numeric>

namespace enginebench {
namespace {

double total_squared_error(const std::vector<float>& known, const std::vector<float>& asked) {
  const double mean =
      std::accumulate(known.begin(), known.end(), 0.0) / static_cast<double>(known.size());
  double sum = 0;
  for (const float target : asked) sum += (target - mean) * (target - mean);
  return sum;
}

double total_cross_entropy(const std::vector<int32_t>& known, const std::vector<int32_t>& asked,
                           int64_t classes) {
  // One more example, spread over all classes, keeps an unseen class from costing infinity.
  std::vector<double> counts(classes, 1 / static_cast<double>(classes));
  for (const int32_t label : known) ++counts[label];
  double sum = 0;
  for (const int32_t label : asked)
    sum -= std::log(counts[label] / static_cast<double>(known.size() + 1));
  return sum;
}

}  // namespace

double constant_loss(const DataSpec& model, const TrainingData& data) {
  const Examples& known = data.train;
  const Examples& asked = data.validation;
  double loss = 0;
  for (size_t i = 0; i < model.heads.size(); ++i) {
    const Head& head = model.heads[i];
    loss += head.loss.weight *
            (head.classifies() ? total_cross_entropy(known.labels(0, known.count())[i],
                                                     asked.labels(0, asked.count())[i], head.width)
                               : total_squared_error(known.labels<float>(0, known.count())[i],
                                                     asked.labels<float>(0, asked.count())[i]));
  }
  return loss / static_cast<double>(asked.count());
}

}  // namespace enginebench
