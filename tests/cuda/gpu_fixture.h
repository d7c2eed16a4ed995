#pragma once

#include <gmock/gmock.h>

#include "runtime/devices/gpu_loader.h"

namespace enginebench::test {

// For tests that run on a GPU and on its stand-in alike. Without one they are skipped, unless
// ENGINEBENCH_REQUIRE_GPU is set.
class Gpu : public testing::Test {
 protected:
  void SetUp() override { open_or_skip(Precision::fp32); }
  // A warning means that a library refused a product, and fails the test.
  void open_or_skip(Precision precision, GpuOptions options = {});

  std::unique_ptr<Backend> gpu;
};

}  // namespace enginebench::test
