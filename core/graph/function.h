#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "core/graph/function_table.h"

namespace enginebench {

// A row of the table of elementwise functions.
class Function {
 public:
  // Throws if there is none of that name.
  Function(std::string_view name);
  Function(const char* name) : Function(std::string_view(name)) {}
  static std::vector<Function> all();

  int row() const { return row_; }
  std::string_view name() const;
  size_t operand_count() const;
  // The places in Operands, from a to dy, that a node's inputs take in their order.
  std::vector<int> input_places(Formula formula) const;
  // Whether that operand's gradient is the result's, unchanged.
  bool passes_gradient(size_t operand) const;
  // False if it is zero everywhere.
  bool has_gradient(size_t operand) const;

 private:
  int row_;
};

// The table's formulas as the reference computes them.
struct DoubleMath {
  using Real = double;
  static double exp(double x) { return std::exp(x); }
  static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
  static double tanh(double x) { return std::tanh(x); }
  static double erfc(double x) { return std::erfc(x); }
  static double sqrt(double x) { return std::sqrt(x); }
  static double expm1(double x) { return std::expm1(x); }
  static double softplus(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }
  static double log(double x) { return std::log(x); }
  static double erf(double x) { return std::erf(x); }
  static double sin(double x) { return std::sin(x); }
  static double cos(double x) { return std::cos(x); }
  static double floor(double x) { return std::floor(x); }
  static double pow(double x, double y) { return std::pow(x, y); }
};

}  // namespace enginebench
