#pragma once

#include <string>
#include <vector>

#include "core/graph.h"

// The conformance suite: seeded graphs that serve `verify`, the tests of every backend, and the
// finite-difference checks of the gradient rules.
namespace enginebench {

struct Case {
  enum class Values {
    random,
    // Small multiples of 1/8, whose sums are exact. Rounding then cannot flip a ReLU.
    exact,
    // Inputs from 0 to 1, and the variables' own initialisers.
    initial,
  };

  std::string group;
  std::string detail;
  uint64_t key = 0;
  Graph graph = {};
  Values values = Values::random;
  float magnitude = 1;  // of random values
  int64_t classes = 1;  // bounds integer inputs

  // For a case made of a function and its gradients: its first output is y, and the others are the
  // gradients for `sources`, given the last input as dy.
  std::vector<Value> sources = {};
};

// Every operation and fused form, forward and backward, on random shapes.
std::vector<Case> operation_cases(uint64_t seed);

// A training step of that model, at a small odd batch.
Case model_case(const std::string& model, uint64_t seed);

}  // namespace enginebench
