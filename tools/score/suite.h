#pragma once

#include <array>

#include "tools/verify/conformance.h"

// The work that a score stands for. Any change to it needs a new kSuiteVersion.
namespace enginebench::score {

inline constexpr int kSuiteVersion = 1;

struct Part {
  const char* model;
  int64_t batch;
  bool trains;
  double seconds;  // that one run of it is timed for
};

inline constexpr std::array<Part, 10> kParts = {{{"mnist_mlp", 128, true, 0.5},
                                                 {"donkey_linear", 128, true, 0.5},
                                                 {"resnet18", 8, true, 0.5},
                                                 {"mobilenet_v3_large", 16, true, 0.5},
                                                 {"vit_small", 2, true, 0.5},
                                                 {"mnist_mlp", 1, false, 0.2},
                                                 {"donkey_linear", 1, false, 0.2},
                                                 {"resnet18", 1, false, 0.3},
                                                 {"mobilenet_v3_large", 1, false, 0.3},
                                                 {"vit_small", 1, false, 0.4}}};

std::vector<std::string> bench_flags_of(const Part& part);

// Compares each tensor of one step with the reference backend's. Inference has the shapes that are
// timed. Training has a smaller batch and smaller images, or the reference would take minutes.
Verdict check_part(const Part& part, const Backend& backend);
// The most that one takes, as measured.
inline int64_t bytes_of_a_check(Precision precision) {
  return int64_t{is_16_bit(precision) ? 1500 : 1200} << 20;
}

}  // namespace enginebench::score
