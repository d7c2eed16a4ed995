#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "runtime/formats/array.h"
#include "runtime/formats/onnx/document.h"

namespace enginebench::onnx {
namespace {

std::optional<ScalarType> scalar_type(DataType type) {
  using Kind = ScalarType::Kind;
  static const std::map<DataType, ScalarType> types = {
      {DataType::f16, {Kind::floating, 2}},         {DataType::f32, {Kind::floating, 4}},
      {DataType::f64, {Kind::floating, 8}},         {DataType::bf16, {Kind::bfloat, 2}},
      {DataType::i8, {Kind::signed_integer, 1}},    {DataType::i16, {Kind::signed_integer, 2}},
      {DataType::i32, {Kind::signed_integer, 4}},   {DataType::i64, {Kind::signed_integer, 8}},
      {DataType::u8, {Kind::unsigned_integer, 1}},  {DataType::u16, {Kind::unsigned_integer, 2}},
      {DataType::u32, {Kind::unsigned_integer, 4}}, {DataType::u64, {Kind::unsigned_integer, 8}},
      {DataType::boolean, {Kind::boolean, 1}}};
  const auto found = types.find(type);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

template <typename T>
TensorProto holding(std::string name, DataType type, Shape shape, T values) {
  const auto held = std::make_shared<const T>(std::move(values));
  TensorProto tensor{std::move(name), type, std::move(shape), [held](std::span<std::byte> bytes) {
                       std::ranges::copy(std::as_bytes(std::span(*held)), bytes.begin());
                     }};
  if (tensor.byte_count() != std::ssize(std::as_bytes(std::span(*held)))) {
    throw std::logic_error("the values of " + tensor.name + " do not fill its shape");
  }
  return tensor;
}

int64_t truncated(double value) {
  if (std::isnan(value)) return 0;
  if (value >= 0x1p63) return INT64_MAX;
  return value <= -0x1p63 ? INT64_MIN : static_cast<int64_t>(value);
}

// `native` is the type that needs no conversion.
template <typename T, typename Convert>
std::vector<T> values_of(const TensorProto& tensor, DataType native, Convert convert) {
  const int64_t byte_count = tensor.byte_count();
  const ScalarType type = *scalar_type(tensor.type);
  std::vector<T> values(byte_count / type.size);
  if (tensor.type == native) {
    tensor.read(std::as_writable_bytes(std::span(values)));
    return values;
  }
  std::vector<std::byte> bytes(byte_count);
  tensor.read(bytes);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = convert(type.decode(&bytes[i * type.size]));
  return values;
}

}  // namespace

bool is_floating(DataType type) {
  return type == DataType::f16 || type == DataType::bf16 || type == DataType::f32 ||
         type == DataType::f64;
}

bool is_whole(DataType type) { return scalar_type(type) && !is_floating(type); }

int64_t bytes_of_one(DataType type) {
  const auto scalar = scalar_type(type);
  return scalar ? scalar->size : 0;
}

std::string name_of(DataType type) {
  constexpr std::array kNames = {
      "undefined",      "float32",    "uint8",          "int8",       "uint16",   "int16",
      "int32",          "int64",      "string",         "bool",       "float16",  "float64",
      "uint32",         "uint64",     "complex64",      "complex128", "bfloat16", "float8e4m3fn",
      "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",     "float4e2m1"};
  const auto number = static_cast<int32_t>(type);
  return number >= 0 && number < std::ssize(kNames) ? kNames[number]
                                                    : fmt::format("type {}", number);
}

TensorProto TensorProto::of_floats(std::string name, Shape shape, std::vector<float> values) {
  return holding(std::move(name), DataType::f32, std::move(shape), std::move(values));
}

TensorProto TensorProto::of_integers(std::string name, Shape shape, std::vector<int64_t> values) {
  return holding(std::move(name), DataType::i64, std::move(shape), std::move(values));
}

TensorProto TensorProto::of_bytes(std::string name, DataType type, Shape shape, std::string bytes) {
  return holding(std::move(name), type, std::move(shape), std::move(bytes));
}

int64_t TensorProto::byte_count() const {
  if (bytes_of_one(type) == 0) {
    throw bad_input("the tensor '{}' holds {}, which is not supported; export the model in float32",
                    name, name_of(type));
  }
  return claimed_bytes(shape, bytes_of_one(type));
}

std::string TensorProto::bytes() const {
  std::string content(byte_count(), '\0');
  read(std::as_writable_bytes(std::span(content)));
  return content;
}

std::vector<float> TensorProto::floats() const {
  return values_of<float>(*this, DataType::f32,
                          [](double value) { return static_cast<float>(value); });
}

std::vector<double> TensorProto::doubles() const {
  return values_of<double>(*this, DataType::f64, std::identity());
}

std::vector<int64_t> TensorProto::integers() const {
  return values_of<int64_t>(*this, DataType::i64, truncated);
}

}  // namespace enginebench::onnx
