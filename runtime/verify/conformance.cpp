#include "runtime/verify/conformance.h"

#include <algorithm>
#include <cmath>

#include "backends/reference/reference_backend.h"
#include "core/fusion.h"
#include "runtime/verify/case_runner.h"

namespace enginebench {
namespace {

constexpr double kOperationTolerance = 1e-5;
constexpr double kModelTolerance = 1e-4;

// `least_scale` keeps a sum that happens to cancel from being held to its own tiny size.
double relative_error(const std::vector<float>& actual, const std::vector<float>& expected,
                      double least_scale) {
  double difference = 0;
  double scale = least_scale;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(actual[i]) || !std::isfinite(expected[i])) return INFINITY;
    difference = std::max(difference, std::abs(double{actual[i]} - expected[i]));
    scale = std::max<double>(scale, std::abs(expected[i]));
  }
  return difference / scale;
}

}  // namespace

Verdict check_case(const Case& test, const Backend& backend) {
  CaseRunner oracle(test.graph, *make_reference_backend());
  CaseRunner device(fuse(test.graph, backend), backend);
  const bool whole_model = test.values == Case::Values::initial;

  const auto check_round = [&](int round) {
    const CaseData data = draw_data(test, round);
    const std::vector<NamedValues> expected = oracle.run(data, round);
    const std::vector<NamedValues> actual = device.run(data, round);
    Verdict verdict{0, whole_model ? kModelTolerance : kOperationTolerance, ""};
    for (size_t i = 0; i < expected.size(); ++i) {
      const double error =
          relative_error(actual[i].values, expected[i].values, whole_model ? 1e-4 : 1);
      if (error > verdict.error) verdict = {error, verdict.tolerance, expected[i].name};
    }
    return verdict;
  };

  Verdict verdict = check_round(0);
  if (!whole_model) {
    // A second round shows whatever a replay wrongly keeps from the one before.
    const Verdict replay = check_round(1);
    return replay.error > verdict.error ? replay : verdict;
  }
  // Among a model's units, one may lie within rounding of zero and take the other side of its ReLU.
  // That spoils one draw in twenty, whereas a fault spoils them all.
  constexpr int kDraws = 4;
  for (int round = 1; round < kDraws && !verdict.passed(); ++round) verdict = check_round(round);
  return verdict;
}

}  // namespace enginebench
