#include "core/random.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/graph/initializer.h"

namespace enginebench {
namespace {

// Five standard deviations of a share among this many draws are 0.005.
constexpr uint32_t kDraws = 250000;

double share_kept_by_both(uint64_t key_a, uint64_t key_b, uint32_t shift) {
  double kept = 0;
  for (uint32_t i = 0; i < kDraws; ++i) {
    kept += dropout_keeps(key_a, i, 0.2F) && dropout_keeps(key_b, i + shift, 0.2F) ? 1 : 0;
  }
  return kept / kDraws;
}

TEST(Dropout, KeepsItsShareIndependentlyAlongEveryCoordinate) {
  const uint64_t key = dropout_key(1, 2, 3, 4);
  EXPECT_NEAR(share_kept_by_both(key, key, 0), 0.8, 0.005);
  for (const uint32_t shift : {1, 2, 24, 64, 1872, 65536}) {
    EXPECT_NEAR(share_kept_by_both(key, key, shift), 0.64, 0.005) << shift;
  }
  for (const uint64_t other : {dropout_key(2, 2, 3, 4), dropout_key(1, 3, 3, 4),
                               dropout_key(1, 2, 4, 4), dropout_key(1, 2, 3, 5)}) {
    EXPECT_NEAR(share_kept_by_both(key, other, 0), 0.64, 0.005);
  }
}

TEST(Initializer, GlorotUniformHasKerasBoundAndDependsOnSeedAndName) {
  const auto draw = [](uint64_t seed, std::string_view name) {
    std::vector<float> values(kDraws);
    Initializer::glorot_uniform(784, 512).fill(values, seed, name);
    return values;
  };
  const std::vector<float> values = draw(1, "a");
  const double bound = std::sqrt(6.0 / (784 + 512));
  double squares = 0;
  for (const double value : values) squares += value * value;
  EXPECT_NEAR(std::ranges::max(values), bound, 1e-5);
  EXPECT_NEAR(std::ranges::min(values), -bound, 1e-5);
  EXPECT_NEAR(squares / kDraws / (bound * bound / 3), 1, 0.01);
  EXPECT_EQ(values, draw(1, "a"));
  EXPECT_NE(values, draw(2, "a"));
  EXPECT_NE(values, draw(1, "b"));
}

TEST(Initializer, TruncatedNormalIsCutAtTwoSigma) {
  std::vector<float> values(kDraws);
  Initializer::truncated_normal(3).fill(values, 1, "a");
  double squares = 0;
  for (const double value : values) squares += value * value;
  EXPECT_NEAR(std::ranges::max(values), 5.995, 0.005);
  EXPECT_NEAR(std::ranges::min(values), -5.995, 0.005);
  EXPECT_NEAR(std::sqrt(squares / kDraws) / 3, 0.87962566, 0.005);
}

}  // namespace
}  // namespace enginebench
