#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <map>

#include "backends/reference/reference_backend.h"
#include "core/random.h"
#include "tools/verify/case_runner.h"

namespace enginebench {
namespace {

constexpr float kStep = 0x1p-9F;
constexpr double kTolerance = 5e-3;

// Of sum(y * dy), from runs a step to either side.
struct Slope {
  Slope(const std::vector<float>& low, const std::vector<float>& centre,
        const std::vector<float>& high, const std::vector<float>& dy) {
    for (size_t i = 0; i < dy.size(); ++i) {
      if (high[i] == low[i] && dy.size() > 1) continue;
      const double weight = dy[i] / (2 * kStep);
      value += (double{high[i]} - low[i]) * weight;
      const double bend = high[i] - 2.0 * centre[i] + low[i];
      doubt = std::hypot(doubt, bend * weight, FLT_EPSILON * centre[i] * weight);
    }
  }

  double value = 0;
  // From a ReLU or pool that switches within the steps, and from fp32's rounding of y.
  double doubt = 0;
};

// Returns how many of the sampled elements gave a usable difference.
int check_gradients(Case test) {
  test.values = Case::Values::random;  // exact values would often be a ReLU's zero
  CaseRunner runner(test.graph, *make_reference_backend());
  CaseData data = draw_data(test, 0);
  const std::vector<float> dy = data[test.graph.inputs().back()];
  const std::vector<NamedValues> centre = runner.run(data, 0);

  // The differences need only y.
  Graph forward = test.graph;
  while (!forward.nodes().back().makes(forward.outputs()[0])) forward.nodes().pop_back();
  CaseRunner function(forward, *make_reference_backend());

  int checked = 0;
  for (size_t source = 0; source < test.sources.size(); ++source) {
    std::vector<float>& values = data[test.sources[source]];
    const std::vector<float>& gradient = centre[1 + source].values;
    // The steepest too, since most elements of a loss's gradient are too small to tell.
    std::vector<int64_t> samples{
        std::ranges::max_element(gradient, {}, [](float each) { return std::abs(each); }) -
        gradient.begin()};
    for (int sample = 0; sample < 3; ++sample)
      samples.push_back(random_below(test.key, 3 * source + sample, std::ssize(values)));
    for (const int64_t index : samples) {
      const float original = values[index];
      const auto y_at = [&](float value) {
        values[index] = value;
        return function.run(data, 0)[0].values;
      };
      const Slope slope(y_at(original - kStep), centre[0].values, y_at(original + kStep), dy);
      values[index] = original;

      const double numeric = slope.value;
      const double allowed = kTolerance * std::max(1.0, std::abs(numeric));
      if (slope.doubt > allowed / 2) continue;
      EXPECT_NEAR(gradient[index], numeric, allowed)
          << test.group << " " << test.detail << ", source " << source << ", element " << index;
      checked += std::abs(numeric) > 4 * kTolerance ? 1 : 0;
    }
  }
  return checked;
}

TEST(Gradients, OfTheReferenceMatchFiniteDifferences) {
  std::map<std::string, int> checked;
  for (const uint64_t seed : {1, 2}) {
    for (const Case& test : operation_cases(seed)) {
      if (!test.sources.empty()) checked[test.group] += check_gradients(test);
    }
  }
  EXPECT_GE(checked.size(), 19U);
  for (const auto& [group, count] : checked) EXPECT_GE(count, 3) << group;
}

}  // namespace
}  // namespace enginebench
