#pragma once

#include <string>
#include <vector>

#include "core/graph.h"
#include "core/precision.h"

// The conformance suite: seeded graphs that serve `verify`, the tests of every backend, and the
// finite-difference checks of the gradient rules.
namespace enginebench {

struct Case {
  enum class Values {
    random,
    // Small multiples of 1/8, whose sums are exact. Rounding then cannot flip a ReLU.
    exact,
    // Inputs from 0 to 1, and the variables' own initialisers but for batch norm's beta.
    initial,
  };

  // How often rounding puts a unit on the other side of a ReLU, or changes a pool's winner.
  enum class Kinks { none, rare, certain };

  std::string group;
  std::string detail;
  uint64_t key = 0;
  Graph graph = {};
  Values values = Values::random;
  Kinks kinks = Kinks::none;
  float offset = 0;       // added to the first input
  float magnitude = 1;    // of random values
  float bias_offset = 0;  // added to all weights of one axis
  int64_t classes = 1;    // bounds integer inputs

  // For a case made of a function and its gradients: its first output is y, and the others are the
  // gradients for `sources`, given the last input as dy.
  std::vector<Value> sources = {};
};

// Every operation and fused form, forward and backward, on random shapes.
std::vector<Case> operation_cases(uint64_t seed, Precision precision = Precision::fp32);

// Whether the reference backend takes about a second over a model's case, and not a minute.
bool is_small_model(const std::string& model);

// A training step of that model at a small odd batch, and with smaller images if it is large.
Case model_case(const std::string& model, uint64_t seed, Precision precision = Precision::fp32);

}  // namespace enginebench
