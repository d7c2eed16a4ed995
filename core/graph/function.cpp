#include "core/graph/function.h"

#include "core/names.h"

namespace enginebench {
namespace {

struct FunctionRows {
  FunctionRows() { for_each_function<DoubleMath>(*this); }
  void operator()(const char* name, auto /*value*/, unsigned for_a, auto /*gradient*/) {
    names.emplace_back(name);
    reads.push_back({for_a});
  }
  void operator()(const char* name, auto value, unsigned for_a, auto of_a, unsigned for_b,
                  auto /*gradient*/) {
    (*this)(name, value, for_a, of_a);
    reads.back().push_back(for_b);
  }

  std::vector<std::string_view> names;
  std::vector<std::vector<unsigned>> reads;  // by row and operand
};

const FunctionRows& function_rows() {
  static const FunctionRows rows;
  return rows;
}

}  // namespace

Function::Function(std::string_view name)
    : row_(static_cast<int>(choose("function", name, function_rows().names))) {}

std::vector<Function> Function::all() {
  return {function_rows().names.begin(), function_rows().names.end()};
}

std::string_view Function::name() const { return function_rows().names[row_]; }

size_t Function::operand_count() const { return function_rows().reads[row_].size(); }

std::vector<int> Function::input_places(Formula formula) const {
  if (formula == Formula::value) return operand_count() == 1 ? std::vector{0} : std::vector{0, 1};
  const unsigned reads = function_rows().reads[row_].at(formula == Formula::gradient_of_a ? 0 : 1);
  std::vector<int> places{3};
  for (int place = 0; place < 3; ++place) {
    if ((reads & (1U << static_cast<unsigned>(place))) != 0) places.push_back(place);
  }
  return places;
}

bool Function::passes_gradient(size_t operand) const {
  return function_rows().reads[row_][operand] == kIsDyItself;
}

bool Function::has_gradient(size_t operand) const {
  return function_rows().reads[row_][operand] != kIsZero;
}

}  // namespace enginebench
