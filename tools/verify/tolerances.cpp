#include "tools/verify/tolerances.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace enginebench {
namespace {

// docs/numerics.md gives the reasons for these, and the errors that were measured.
constexpr double kOperationTolerance = 1e-5;
constexpr double kModelTolerance = 5e-5;
constexpr double kRoundoffsInAnElement = 8;
constexpr double kRoundoffsOnAverage = 2;
constexpr size_t kFewestToAverage = 64;

struct Differences {
  Differences(std::span<const float> actual, std::span<const float> expected, bool may_overflow) {
    for (size_t i = 0; i < expected.size(); ++i) {
      const double difference = std::abs(double{actual[i]} - expected[i]);
      if (!std::isfinite(difference)) {
        if (!may_overflow || std::isfinite(actual[i]) || std::isfinite(expected[i]))
          largest = INFINITY;
        continue;
      }
      largest = std::max(largest, difference);
      squares += difference * difference;
      largest_expected = std::max<double>(largest_expected, std::abs(expected[i]));
      expected_squares += double{expected[i]} * expected[i];
    }
  }

  double largest = 0;
  double largest_expected = 0;
  double squares = 0;
  double expected_squares = 0;
};

}  // namespace

double root_mean_square(std::span<const float> values) {
  double squares = 0;
  for (const double value : values) squares += std::isfinite(value) ? value * value : 0;
  return std::sqrt(squares / static_cast<double>(values.size()));
}

Verdict compare_tensors(const Case& test, const std::string& name, std::span<const float> actual,
                        std::span<const float> expected, const Allowance& allowance) {
  const Precision precision = allowance.precision;
  const bool is_model = test.values == Case::Values::initial;
  // An operation's inputs are about 1. Below its least normal number, a type loses digits.
  const double least_scale = std::max<double>(is_model ? allowance.least_scale : 1,
                                              precision == Precision::fp16 ? 0x1p-14 : FLT_MIN);
  const Differences found(actual, expected, allowance.may_overflow);
  const double largest = found.largest / std::max(found.largest_expected, least_scale);
  if (precision == Precision::fp32)
    return {largest, is_model ? kModelTolerance : kOperationTolerance, name};

  // Tensor cores may cut a float to TF32 where the reference rounds it.
  const double roundoff = unit_roundoff(precision) * (precision == Precision::tf32 ? 2 : 1);
  Verdict in_an_element{largest, kRoundoffsInAnElement * roundoff, name};
  if (expected.size() < kFewestToAverage) return in_an_element;
  const double least_squares = least_scale * least_scale * static_cast<double>(expected.size());
  return worse(in_an_element,
               {std::sqrt(found.squares / std::max(found.expected_squares, least_squares)),
                kRoundoffsOnAverage * roundoff, name});
}

}  // namespace enginebench
