// Field numbers are those of version 3 of TensorFlow Lite's schema.
#include "runtime/formats/tflite.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <fstream>
#include <variant>

#include "runtime/formats/tflite_schema.h"

namespace enginebench {
namespace {

using tflite::Element;
using tflite::kIdentifier;
using tflite::Options;
using Reference = flatbuffers::Offset<void>;

uint8_t activation_code(bool relu) { return relu ? tflite::kRelu : tflite::kNoActivation; }

}  // namespace

struct TfliteWriter::Parts {
  using Operator = tflite::Operator;
  using Field = std::variant<std::monostate, uint8_t, int32_t, float, Reference>;

  // The fields in the schema's order, where {} leaves one out.
  Reference table(const std::vector<Field>& fields) {
    builder.ForceDefaults(true);  // the schema's are not all zero
    const flatbuffers::uoffset_t start = builder.StartTable();
    for (size_t number = 0; number < fields.size(); ++number) {
      const auto slot =
          flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(number));
      std::visit(
          [&]<typename T>(T value) {
            if constexpr (std::is_same_v<T, Reference>) builder.AddOffset(slot, value);
            if constexpr (std::is_arithmetic_v<T>) builder.AddElement(slot, value, T{});
          },
          fields[number]);
    }
    return builder.EndTable(start);
  }
  template <typename T>
  Reference list(const std::vector<T>& items) {
    return builder.CreateVector(items).Union();
  }
  Reference text(const std::string& value) { return builder.CreateString(value).Union(); }

  TensorId add_tensor(const std::string& name, const Shape& shape, Element element,
                      std::span<const std::byte> content) {
    constexpr size_t kAlignment = 16;
    std::vector<int32_t> sizes(shape.begin(), shape.end());
    const Reference fixed_shape = list(sizes);
    Field resizable_shape;
    if (content.empty()) {
      sizes[0] = -1;
      resizable_shape = list(sizes);
      buffers.push_back(table({}));
    } else {
      builder.ForceVectorAlignment(content.size(), 1, kAlignment);
      buffers.push_back(table(
          {builder.CreateVector(reinterpret_cast<const uint8_t*>(content.data()), content.size())
               .Union()}));
    }
    tensors.push_back(table({fixed_shape,
                             static_cast<uint8_t>(element),
                             static_cast<int32_t>(buffers.size() - 1),
                             text(name),
                             {},
                             {},
                             {},
                             resizable_shape}));
    return static_cast<TensorId>(tensors.size() - 1);
  }

  TensorId add_integers(const std::string& name, const std::vector<int64_t>& values) {
    const std::vector<int32_t> narrow(values.begin(), values.end());
    return add_tensor(name, {std::ssize(narrow)}, Element::i32, std::as_bytes(std::span(narrow)));
  }

  void add_operator(Operator code, const std::vector<TensorId>& inputs, TensorId output,
                    Options kind, const std::vector<Field>& options) {
    if (std::ranges::count(codes, code) == 0) codes.push_back(code);
    const auto index = static_cast<int32_t>(std::ranges::find(codes, code) - codes.begin());
    operators.push_back(
        table({index, list(inputs), list(std::vector{output}), static_cast<uint8_t>(kind),
               options.empty() ? Field() : table(options)}));
  }

  flatbuffers::FlatBufferBuilder builder;
  std::vector<Reference> buffers;
  std::vector<Reference> tensors;
  std::vector<Reference> operators;
  std::vector<Operator> codes;
};

TfliteWriter::TfliteWriter() : parts_(std::make_unique<Parts>()) {
  parts_->buffers.push_back(parts_->table({}));  // the schema wants the first one empty
}

TfliteWriter::~TfliteWriter() = default;

TfliteWriter::TensorId TfliteWriter::activation(const std::string& name, const Shape& shape) {
  return parts_->add_tensor(name, shape, Element::f32, {});
}

TfliteWriter::TensorId TfliteWriter::constant(const std::string& name, const Shape& shape,
                                              std::span<const float> values) {
  return parts_->add_tensor(name, shape, Element::f32, std::as_bytes(values));
}

void TfliteWriter::conv(const std::vector<TensorId>& x_weights_bias, const Window& window,
                        bool relu, TensorId y) {
  parts_->add_operator(Parts::Operator::conv, x_weights_bias, y, Options::conv,
                       {tflite::kUnpadded, static_cast<int32_t>(window.width.stride),
                        static_cast<int32_t>(window.height.stride), activation_code(relu)});
}

void TfliteWriter::dense(const std::vector<TensorId>& x_weights_bias, bool relu, TensorId y) {
  parts_->add_operator(Parts::Operator::dense, x_weights_bias, y, Options::dense,
                       {activation_code(relu)});
}

void TfliteWriter::reshape(TensorId x, const Shape& trailing, TensorId y) {
  Shape shape = trailing;
  shape.insert(shape.begin(), -1);
  const TensorId wanted = parts_->add_integers("flat_shape", shape);
  parts_->add_operator(Parts::Operator::reshape, {x, wanted}, y, Options::none, {});
}

void TfliteWriter::transpose(TensorId x, const std::vector<int64_t>& order, TensorId y) {
  const TensorId axes = parts_->add_integers("order", order);
  parts_->add_operator(Parts::Operator::transpose, {x, axes}, y, Options::none, {});
}

void TfliteWriter::concat(const std::vector<TensorId>& parts, TensorId y) {
  parts_->add_operator(Parts::Operator::concat, parts, y, Options::concat, {int32_t{-1}});
}

void TfliteWriter::tanh(TensorId x, TensorId y) {
  parts_->add_operator(Parts::Operator::tanh, {x}, y, Options::none, {});
}

void TfliteWriter::sigmoid(TensorId x, TensorId y) {
  parts_->add_operator(Parts::Operator::sigmoid, {x}, y, Options::none, {});
}

void TfliteWriter::softmax(TensorId x, TensorId y) {
  parts_->add_operator(Parts::Operator::softmax, {x}, y, Options::softmax, {1.0F});
}

std::string TfliteWriter::finish(const Named& input, const std::vector<Named>& outputs,
                                 const std::string& recipe) {
  constexpr int32_t kSchemaVersion = 3;
  Parts& p = *parts_;
  std::vector<Reference> codes;
  // Older runtimes read the first field, and newer ones the fourth.
  codes.reserve(std::size(p.codes));
  for (const Parts::Operator code : p.codes)
    codes.push_back(p.table({static_cast<uint8_t>(code), {}, {}, static_cast<int32_t>(code)}));
  std::vector<TensorId> output_tensors;
  std::vector<Reference> output_names;
  for (const Named& output : outputs) {
    output_tensors.push_back(output.tensor);
    output_names.push_back(p.table({p.text(output.name), output.tensor}));
  }
  const Reference graph = p.table({p.list(p.tensors), p.list(std::vector{input.tensor}),
                                   p.list(output_tensors), p.list(p.operators), p.text("main")});
  const Reference signature =
      p.table({p.list(std::vector{p.table({p.text(input.name), input.tensor})}),
               p.list(output_names), p.text("serving_default")});
  p.buffers.push_back(p.table({p.list(std::vector<uint8_t>(recipe.begin(), recipe.end()))}));
  const Reference metadata =
      p.table({p.text(tflite::kRecipeKey), static_cast<int32_t>(p.buffers.size() - 1)});
  p.builder.Finish(p.table({kSchemaVersion,
                            p.list(codes),
                            p.list(std::vector{graph}),
                            p.text("enginebench " ENGINEBENCH_VERSION),
                            p.list(p.buffers),
                            {},
                            p.list(std::vector{metadata}),
                            p.list(std::vector{signature})}),
                   kIdentifier);
  return {reinterpret_cast<const char*>(p.builder.GetBufferPointer()), p.builder.GetSize()};
}

bool is_tflite(const std::filesystem::path& path) {
  std::error_code absent;
  std::array<char, 8> start{};
  return std::filesystem::is_regular_file(path, absent) &&
         std::ifstream(path, std::ios::binary).read(start.data(), start.size()) &&
         flatbuffers::BufferHasIdentifier(start.data(), kIdentifier);
}

}  // namespace enginebench
