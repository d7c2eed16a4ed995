#include "runtime/onnx/operators/call.h"

#include <algorithm>

#include "runtime/files/escaping.h"

namespace enginebench::onnx::importer {
namespace {

// Sums of a few of these cannot overflow, and no tensor is as long.
constexpr int64_t kLargestInteger = int64_t{1} << 56;

template <typename Kind>
const Kind& operand_as(const Call& call, size_t input) {
  const Kind* operand = call.has(input) ? std::get_if<Kind>(call.inputs[input]) : nullptr;
  if (operand == nullptr)
    throw bad_input("its input {} is missing or of the wrong kind", input + 1);
  return *operand;
}

}  // namespace

const Tensor& Call::operator[](size_t input) const { return operand_as<Tensor>(*this, input); }

const Sequence& Call::sequence(size_t input) const { return operand_as<Sequence>(*this, input); }

Sequence Call::all() const {
  Sequence tensors{(*this)[0]};
  for (size_t input = 1; input < inputs.size(); ++input) tensors.push_back((*this)[input]);
  return tensors;
}

const Tensor& Call::known(size_t input) const {
  if (!(*this)[input].is_constant())
    throw bad_input("its input {} depends on the data or on weights, and has to be fixed",
                    input + 1);
  return (*this)[input];
}

double Call::number(size_t input) const {
  if (known(input).elements() != 1) throw bad_input("its input {} is not one number", input + 1);
  return numbers_of(known(input))[0];
}

Integers integers_of(const Tensor& x) {
  constexpr auto kMost = static_cast<double>(kLargestInteger);
  Integers whole;
  for (const double each : numbers_of(x))
    whole.push_back(std::isnan(each) ? 0 : static_cast<int64_t>(std::clamp(each, -kMost, kMost)));
  return whole;
}

Integers Call::integers(size_t input) const { return integers_of(known(input)); }

int64_t Call::integer(size_t input) const {
  number(input);
  return integers(input)[0];
}

int64_t Call::integer(const std::string& attribute, int64_t usual) const {
  return std::clamp(find<int64_t>(attribute).value_or(usual), -kLargestInteger, kLargestInteger);
}

bool Call::flag(const std::string& attribute, bool usual) const {
  return integer(attribute, usual ? 1 : 0) != 0;
}

double Call::number(const std::string& attribute, double usual) const {
  const std::optional<float> given = find<float>(attribute);
  return given ? *given : usual;
}

std::string Call::choice(const std::string& attribute,
                         std::initializer_list<const char*> words) const {
  std::string word = find<std::string>(attribute).value_or(*words.begin());
  if (std::ranges::find(words, word) == words.end())
    throw bad_input("{}={} is not supported", attribute, escaped(word.substr(0, 40)));
  return word;
}

std::optional<Integers> Call::list(size_t input, const std::string& attribute) const {
  if (has(input)) return integers(input);
  std::optional<Integers> given = find<Integers>(attribute);
  if (!given) return given;
  for (int64_t& each : *given) each = std::clamp(each, -kLargestInteger, kLargestInteger);
  return given;
}

Axes Call::axes_of(const Integers& numbers) const {
  Axes axes;
  for (const int64_t number : numbers) {
    const int64_t axis = (*this)[0].axis(number);
    if (std::ranges::count(axes, axis) > 0) throw bad_input("it names an axis twice");
    axes.push_back(axis);
  }
  return axes;
}

Tensor Call::constant(const Shape& shape, std::vector<double> numbers, DataType type) const {
  return importer::constant(builder, shape, {std::move(numbers)}, type);
}

Tensor constant_of(Builder& builder, const TensorProto& tensor) {
  builder.spend(element_count(checked(tensor.shape)));
  return constant(builder, tensor.shape, {tensor.doubles(), tensor.name}, tensor.type);
}

Tensor for_channels(const Tensor& vector, const Tensor& x) {
  return reshape(vector, joined({x.size(x.axis(1))}, Shape(x.rank() - 2, 1)));
}

const Operators& all_operators() {
  static const Operators all = [] {
    Operators operators;
    for (const auto family :
         {math_operators, reduction_operators, shape_operators, indexing_operators,
          window_operators, resize_operators, product_operators, norm_operators,
          attention_operators, recurrent_operators})
      operators.merge(family());
    return operators;
  }();
  return all;
}

}  // namespace enginebench::onnx::importer
