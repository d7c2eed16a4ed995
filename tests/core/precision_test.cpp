#include "core/precision.h"

#include <gtest/gtest.h>

#include <cmath>

namespace enginebench {
namespace {

TEST(Rounding, TiesGoToEven) {
  for (const Precision precision : {Precision::tf32, Precision::fp16, Precision::bf16}) {
    const auto half_step = static_cast<float>(unit_roundoff(precision));
    EXPECT_EQ(round_to(precision, 1 + half_step), 1);
    EXPECT_EQ(round_to(precision, 1 + 1.01F * half_step), 1 + 2 * half_step);
    EXPECT_EQ(round_to(precision, -1 - 3 * half_step), -1 - 4 * half_step);
    EXPECT_TRUE(std::isnan(round_to(precision, NAN)));
  }
  EXPECT_EQ(round_to(Precision::fp32, 0.1F), 0.1F);
}

TEST(Rounding, OnlyFp16HasANarrowRange) {
  EXPECT_EQ(round_to(Precision::fp16, 65519), 65504);
  EXPECT_EQ(round_to(Precision::fp16, -65520), -INFINITY);
  EXPECT_EQ(round_to(Precision::fp16, 0x1.4p-24F), 0x1p-24F);
  EXPECT_EQ(round_to(Precision::fp16, 0x1p-25F), 0);
  for (const Precision precision : {Precision::tf32, Precision::bf16}) {
    EXPECT_EQ(round_to(precision, 0x1p100F), 0x1p100F);
    EXPECT_EQ(round_to(precision, 0x1p-100F), 0x1p-100F);
  }
}

}  // namespace
}  // namespace enginebench
