#include "core/graph/initializer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/random.h"

namespace enginebench {

namespace {

// The quantiles of the standard normal distribution within two sigma. Interpolating them is several
// times faster than drawing and rejecting, which counts for a hundred million weights.
class TruncatedNormal {
 public:
  TruncatedNormal() {
    const double mass = std::erf(std::numbers::sqrt2);
    double x = -2;
    for (size_t i = 0; i <= kPieces; ++i) {
      const double wanted = mass * (2 * static_cast<double>(i) / kPieces - 1);
      for (int newton = 0; newton < 4; ++newton) {
        const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi * std::exp(-x * x / 2);
        x -= (std::erf(x / std::numbers::sqrt2) - wanted) / slope;
      }
      quantiles_[i] = x;
    }
  }

  double operator()(double unit) const {
    const auto piece = static_cast<int>(unit * kPieces);
    return quantiles_[piece] +
           (unit * kPieces - piece) * (quantiles_[piece + 1] - quantiles_[piece]);
  }

 private:
  static constexpr size_t kPieces = 2048;
  std::array<double, kPieces + 1> quantiles_{};
};

}  // namespace

Initializer Initializer::glorot_uniform(int64_t fan_in, int64_t fan_out) {
  return {Kind::uniform, std::sqrt(6.0 / static_cast<double>(fan_in + fan_out))};
}

void Initializer::fill(std::span<float> values, uint64_t seed, std::string_view name,
                       uint64_t first) const {
  if (given) {
    std::copy_n(given().begin() + static_cast<int64_t>(first), values.size(), values.begin());
    return;
  }
  if (kind == Kind::constant) {
    std::ranges::fill(values, static_cast<float>(scale));
    return;
  }
  const uint64_t key = derive_key_from_name(root_key(seed, RandomUse::weights), name);
  static const TruncatedNormal normal;
  for (size_t i = 0; i < values.size(); ++i) {
    const double unit = random_unit(key, first + i);
    values[i] = static_cast<float>((kind == Kind::uniform ? 2 * unit - 1 : normal(unit)) * scale);
  }
}

}  // namespace enginebench
