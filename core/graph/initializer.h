#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace enginebench {

struct Initializer {
  enum class Kind { constant, uniform, truncated_normal };
  Kind kind = Kind::constant;
  double scale = 0;  // the constant, the bound on either side of zero, or sigma
  // If set, it gives the values instead, such as those of an imported file. No checkpoint saves it.
  std::function<std::vector<float>()> given = {};

  static Initializer constant(double value) { return {Kind::constant, value}; }
  static Initializer glorot_uniform(int64_t fan_in, int64_t fan_out);
  // A normal distribution of that sigma, cut at two sigma.
  static Initializer truncated_normal(double sigma) { return {Kind::truncated_normal, sigma}; }

  // The values depend on the seed and the variable's name only.
  void fill(std::span<float> values, uint64_t seed, std::string_view name,
            uint64_t first = 0) const;
};

}  // namespace enginebench
