#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "core/precision.h"
#include "models/recipe.h"

// The conformance suite: seeded graphs that serve `verify`, the tests of every backend, and the
// finite-difference checks of the gradient rules.
namespace enginebench {

struct Case {
  enum class Values {
    random,
    // Small multiples of 1/8, whose sums are exact, and often tie or are zero.
    exact,
    // Inputs from 0 to 1, and the variables' own initialisers.
    initial,
  };

  std::string group;
  std::string detail;
  uint64_t key = 0;
  Graph graph = {};
  Values values = Values::random;
  float offset = 0;     // added to the first input
  float magnitude = 1;  // of random values
  int64_t classes = 1;  // integer inputs are below this, or below their entry in `id_limits`
  int64_t lowest_integer = 0;
  std::map<Value, int64_t> id_limits = {};

  // For a case made of a function and its gradients: its first output is y, and the others are the
  // gradients for `sources`, given the last input as dy.
  std::vector<Value> sources = {};
};

// Every operation and fused form, forward and backward, on random shapes.
std::vector<Case> operation_cases(uint64_t seed, Precision precision = Precision::fp32);

// Whether the reference backend takes under a second over a model's case.
bool is_small_model(const std::string& model);

// A training step of that model at a small odd batch. A large model gets images of `image_side`, or
// else of 3/8 of its own, or a few tokens.
Case model_case(const std::string& model, uint64_t seed, Precision precision = Precision::fp32,
                std::optional<int64_t> image_side = {});
// The same for any model as it is. One without parameters only predicts.
Case model_case(ModelSpec spec, uint64_t seed, Precision precision);
// The graph that inference runs, with its batch norms folded and its weights as constants.
Case inference_case(const ModelSpec& spec, int64_t batch, uint64_t seed);

}  // namespace enginebench
