#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace enginebench {

// A geometric mean, or a ratio of two, with its 95% interval. One run gives no interval.
struct Estimate {
  struct Interval {
    double low;
    double high;
  };
  double value = 0;
  std::optional<Interval> interval = {};
};

// All three work on the logarithms of positive rates from independent runs.
Estimate estimate_rate(std::span<const double> rates);
// For runs that took turns: a[i] and b[i] met the same host, so its drift cancels.
Estimate paired_ratio(std::span<const double> a, std::span<const double> b);
// Welch's interval.
Estimate unpaired_ratio(std::span<const double> a, std::span<const double> b);

enum class SpeedVerdict { same, faster, slower, inconclusive };
inline constexpr std::array<std::string_view, 4> kSpeedVerdictNames = {"same", "faster", "slower",
                                                                       "inconclusive"};

// `margin` is the share by which two speeds may differ and still be called the same.
SpeedVerdict verdict_on(const Estimate& ratio, double margin);

}  // namespace enginebench
