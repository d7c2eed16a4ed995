#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/support/program.h"

namespace enginebench::test {

// Open MPI's, for a test that may run as root and with more ranks than cores. Its own leaks
// are not ours to find.
inline Words mpirun(int ranks) {
  return {"env",
          "ASAN_OPTIONS=detect_leaks=0",
          "mpirun",
          "--allow-run-as-root",
          "--oversubscribe",
          "--mca",
          "odls_base_sigkill_timeout",
          "0",
          "-np",
          std::to_string(ranks)};
}

// Every tensor, the optimizer's too, within a share of its largest value.
inline void expect_same_checkpoint(const std::string& actual, const std::string& expected,
                                   double tolerance) {
  const SafetensorsFile ours(actual);
  const SafetensorsFile theirs(expected);
  ASSERT_EQ(ours.entries().size(), theirs.entries().size());
  for (const auto& [name, entry] : theirs.entries()) {
    const std::vector<float> a = ours.read(name);
    const std::vector<float> b = theirs.read(name);
    float largest = 0;
    float error = 0;
    for (size_t i = 0; i < b.size(); ++i) {
      ASSERT_TRUE(std::isfinite(a.at(i) - b[i])) << name;
      largest = std::max(largest, std::abs(b[i]));
      error = std::max(error, std::abs(a.at(i) - b[i]));
    }
    EXPECT_LE(error, tolerance * largest) << name;
  }
}

// Trains mnist_mlp on one replica and on several, which divide the same batches of 12. The last has
// two examples, which leaves some replicas without any.
class SameTraining {
 public:
  explicit SameTraining(const Words& flags, const Words& wrapper = {})
      : flags_(Words{"train", "--data_dir=" + write_digits(folder_, 33), "--optimizer=momentum",
                     "--init_learning_rate=0.02", "--weight_decay=0.01", "--epochs=2"} +
               flags),
        alone_(run_json(flags_ + Words{"--batch_size=12", "--save=" + folder_.path("alone")},
                        wrapper)) {}

  void expect_with(int replicas, const Words& flags, const Words& wrapper,
                   double tolerance = 1e-5) const {
    SCOPED_TRACE(testing::PrintToString(flags + wrapper));
    const auto result = run_json(flags_ + flags +
                                     Words{"--batch_size=" + std::to_string(12 / replicas),
                                           "--save=" + folder_.path("together")},
                                 wrapper);
    EXPECT_EQ(result.at("replicas"), replicas);
    EXPECT_EQ(result.at("replicas_identical"), true);
    EXPECT_EQ(result.at("device"), alone_.at("device"));
    for (const char* key : {"loss", "val_loss", "val_accuracy"}) {
      const double expected = alone_.at("epochs").at(1).at(key);
      EXPECT_NEAR(result.at("epochs").at(1).at(key), expected, tolerance * expected) << key;
    }
    expect_same_checkpoint(folder_.path("together"), folder_.path("alone"), tolerance);
  }

 private:
  TemporaryFolder folder_;
  Words flags_;
  nlohmann::json alone_;
};

}  // namespace enginebench::test
