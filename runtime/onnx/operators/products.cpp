// Gemm, MatMul and Einsum.
#include <algorithm>

#include "runtime/onnx/operators/call.h"

namespace enginebench::onnx::importer {
namespace {

Tensor gemm(const Call& call) {
  const Tensor a = transpose(call[0], call.flag("transA") ? Axes{1, 0} : Axes{0, 1});
  const Tensor b = transpose(call[1], call.flag("transB") ? Axes{1, 0} : Axes{0, 1});
  const Tensor y = matmul(a, b) * call.number("alpha", 1);
  return call.has(2) ? y + call[2] * call.number("beta", 1) : y;
}

// An operand of Einsum, with a letter for each axis.
struct Lettered {
  bool has(char letter) const { return letters.find(letter) != std::string::npos; }
  int64_t size(char letter) const { return x.size(static_cast<int64_t>(letters.find(letter))); }
  Shape shape(const std::string& some) const {
    Shape sizes;
    for (const char letter : some) sizes.push_back(size(letter));
    return sizes;
  }
  // Sums over the other axes.
  Tensor as(const std::string& wanted) const {
    Axes order;
    Axes summed;
    for (const char letter : wanted) order.push_back(static_cast<int64_t>(letters.find(letter)));
    for (const int64_t axis : axes_in(0, x.rank())) {
      if (std::ranges::count(order, axis) == 0) summed.push_back(axis);
    }
    const Tensor y = transpose(summed.empty() ? x : sum(x, summed), joined(order, summed));
    return reshape(y, shape(wanted));
  }

  Tensor x;
  std::string letters;
};

// Only the letters in `needed` are kept.
Lettered contracted(const Lettered& a, const Lettered& b, const std::string& needed) {
  std::string shared;
  std::string summed;
  std::string left;
  std::string right;
  const auto is_needed = [&](char letter) { return needed.find(letter) != std::string::npos; };
  for (const char letter : a.letters) {
    if (b.has(letter)) (is_needed(letter) ? shared : summed) += letter;
    if (!b.has(letter) && is_needed(letter)) left += letter;
  }
  for (const char letter : b.letters) {
    if (!a.has(letter) && is_needed(letter)) right += letter;
  }
  const auto matrices = [&](const Lettered& x, const std::string& rows,
                            const std::string& columns) {
    return reshape(
        x.as(shared + rows + columns),
        joined(x.shape(shared), {element_count(x.shape(rows)), element_count(x.shape(columns))}));
  };
  const Tensor y = matmul(matrices(a, left, summed), matrices(b, summed, right));
  Shape shape = y.shape();
  shape.resize(shared.size());
  return {reshape(y, joined(joined(shape, a.shape(left)), b.shape(right))), shared + left + right};
}

// The axes of an ellipsis get digits, counted from the last.
std::string without_ellipsis(std::string letters, int64_t count) {
  const size_t place = letters.find("...");
  if (place == std::string::npos) return letters;
  if (count < 0 || count > 10) throw bad_input("its equation does not fit its inputs");
  return letters.replace(place, 3, std::string("9876543210").substr(10 - count));
}

Tensor einsum(const Call& call) {
  auto equation = call.need<std::string>("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string terms = equation.substr(0, arrow) + ',';
  std::vector<Lettered> operands;
  std::string all;
  int64_t unnamed = 0;
  for (const Tensor& x : call.all()) {
    const std::string term = terms.substr(0, terms.find(','));
    terms.erase(0, term.size() + 1);
    const std::string letters = without_ellipsis(term, x.rank() + 3 - std::ssize(term));
    if (std::ssize(letters) != x.rank() ||
        std::set(letters.begin(), letters.end()).size() != letters.size())
      throw bad_input("its equation takes a diagonal, or does not fit its inputs");
    if (letters != term) unnamed = std::max(unnamed, x.rank() + 3 - std::ssize(term));
    operands.push_back({x, letters});
    all += letters;
  }
  std::string output = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char letter = 'A'; arrow == std::string::npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) output += letter;
  }
  output = without_ellipsis(output, unnamed);
  if (output.find_first_not_of(all) != std::string::npos ||
      std::set(output.begin(), output.end()).size() != output.size())
    throw bad_input("its equation does not fit its inputs");
  Lettered y = operands[0];
  all.erase(0, y.letters.size());
  for (const Lettered& next : std::span(operands).subspan(1)) {
    all.erase(0, next.letters.size());  // which leaves the letters of the later operands
    y = contracted(y, next, output + all);
  }
  return y.as(output);
}

}  // namespace

Operators product_operators() {
  return {{"Einsum", einsum}, {"Gemm", gemm}, {"MatMul", [](const Call& call) {
                                                 return matmul(call[0], call[1]);
                                               }}};
}

}  // namespace enginebench::onnx::importer
