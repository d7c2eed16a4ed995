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
// A deep network has units at a kink in every draw, and each moves all gradients below it.
constexpr double kDeepOutputTolerance = 1e-3;
constexpr double kDeepGradientTolerance = 0.1;

struct Distance {
  Distance(const std::vector<float>& actual, const std::vector<float>& expected) {
    for (size_t i = 0; i < expected.size(); ++i) {
      const bool finite = std::isfinite(actual[i]) && std::isfinite(expected[i]);
      const double difference = finite ? std::abs(double{actual[i]} - expected[i]) : INFINITY;
      largest = std::max(largest, difference);
      squares += difference * difference;
      if (!finite) continue;
      largest_expected = std::max<double>(largest_expected, std::abs(expected[i]));
      expected_squares += double{expected[i]} * expected[i];
    }
  }

  // `least_scale` keeps a sum that happens to cancel from being held to its own tiny size.
  double by_largest(double least_scale) const {
    return largest / std::max(largest_expected, least_scale);
  }
  double by_norm(double least_scale) const {
    return std::sqrt(squares) / std::max(std::sqrt(expected_squares), least_scale);
  }

  double largest = 0;
  double largest_expected = 0;
  double squares = 0;
  double expected_squares = 0;
};

// A sum taken in another order can round the other way, by 2 units of roundoff, in each of a few
// operations. About that share of units then changes sides at a kink, and each changes wholly.
// Depth magnifies this. How much shows in how far the rounded reference is from the `exact` one.
Verdict judge_rounded(const Case& test, const NamedValues& actual, const NamedValues& expected,
                      const NamedValues* exact, Precision precision) {
  // Tensor cores may cut a float to TF32 where the reference rounds it.
  const double roundoff = unit_roundoff(precision) * (precision == Precision::tf32 ? 2 : 1);
  const Distance distance(actual.values, expected.values);
  const double least_scale = test.values == Case::Values::initial ? 1e-4 : 1;
  if (test.kinks == Case::Kinks::none)
    return {distance.by_largest(least_scale), 8 * roundoff, expected.name};
  const double own_effect =
      exact != nullptr ? Distance(exact->values, expected.values).by_norm(least_scale) : 0;
  return {distance.by_norm(least_scale),
          2 * std::max(std::sqrt(roundoff), std::isfinite(own_effect) ? own_effect : 0),
          expected.name};
}

Verdict judge(const Case& test, const NamedValues& actual, const NamedValues& expected,
              bool is_output) {
  const Distance distance(actual.values, expected.values);
  if (test.values != Case::Values::initial)
    return {distance.by_largest(1), kOperationTolerance, expected.name};
  if (test.kinks != Case::Kinks::certain)
    return {distance.by_largest(1e-4), kModelTolerance, expected.name};
  return {distance.by_norm(1e-4), is_output ? kDeepOutputTolerance : kDeepGradientTolerance,
          expected.name};
}

}  // namespace

Verdict check_case(const Case& test, const Backend& backend) {
  const Precision precision = backend.describe().precision;
  CaseRunner oracle(test.graph, *make_reference_backend(precision));
  CaseRunner device(fuse(test.graph, backend), backend);
  const auto check_round = [&](int round) {
    const CaseData data = draw_data(test, round);
    const std::vector<NamedValues> expected = oracle.run(data, round);
    const std::vector<NamedValues> actual = device.run(data, round);
    std::vector<NamedValues> exact;
    if (precision != Precision::fp32 && test.kinks == Case::Kinks::certain)
      exact = CaseRunner(test.graph, *make_reference_backend()).run(data, round);
    Verdict worst;
    for (size_t i = 0; i < expected.size(); ++i) {
      worst =
          worse(worst, precision == Precision::fp32
                           ? judge(test, actual[i], expected[i], i < test.graph.outputs().size())
                           : judge_rounded(test, actual[i], expected[i],
                                           exact.empty() ? nullptr : &exact[i], precision));
    }
    return worst;
  };

  // A second round shows whatever a replay wrongly keeps from the one before.
  int rounds = test.values == Case::Values::initial ? 1 : 2;
  // A rare kink spoils a draw now and then, whereas a fault spoils them all.
  int spare_draws = test.kinks == Case::Kinks::rare ? 3 : 0;
  Verdict worst;
  for (int round = 0; rounds > 0; ++round) {
    const Verdict verdict = check_round(round);
    if (!verdict.passed() && spare_draws-- > 0) continue;
    worst = worse(worst, verdict);
    --rounds;
  }
  return worst;
}

Verdict worse(const Verdict& a, const Verdict& b) {
  return a.error / a.tolerance > b.error / b.tolerance ? a : b;
}

}  // namespace enginebench
