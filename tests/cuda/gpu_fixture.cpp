#include "tests/cuda/gpu_fixture.h"

#include "core/error.h"

namespace enginebench::test {

void Gpu::open_or_skip(Precision precision, GpuOptions options) {
  options.warn = [](const std::string& warning) { ADD_FAILURE() << warning; };
  try {
    gpu = load_gpu_plugin().open(options, precision);
  } catch (const Error& error) {
    const bool card_lacks_precision =
        std::string_view(error.what()).find("use --precision") != std::string::npos;
    if (std::getenv("ENGINEBENCH_REQUIRE_GPU") != nullptr && !card_lacks_precision)
      FAIL() << error.what();
    GTEST_SKIP() << "no GPU is usable: " << error.what();
  }
}

}  // namespace enginebench::test
