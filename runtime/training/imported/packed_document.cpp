#include "runtime/training/imported/packed_document.h"

#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "core/error.h"
#include "core/random.h"
#include "runtime/onnx/import.h"

namespace enginebench {
namespace {

constexpr size_t kMostBytes = size_t{128} << 20U;
constexpr size_t kMostCompressedBytes = size_t{4} << 20U;  // a header has room for 16 MiB
// The weights that are left out are stored as further inputs, which have a shape and no values.
constexpr const char* kInputCount = "enginebench.inputs";

size_t bytes_of_tensors(const onnx::GraphProto& graph) {
  size_t bytes = 0;
  for (const onnx::TensorProto& tensor : graph.initializers) bytes += tensor.byte_count();
  for (const onnx::NodeProto& node : graph.nodes) {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* tensor = std::get_if<onnx::TensorProto>(&value))
        bytes += tensor->byte_count();
    }
  }
  return bytes;
}

// The length of the bytes, a colon, and then their zlib stream in hexadecimal.
std::string compressed_text(const std::string& bytes) {
  std::vector<Bytef> stream(kMostCompressedBytes);
  uLongf size = stream.size();
  if (compress2(stream.data(), &size, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(),
                Z_BEST_SPEED) != Z_OK)
    return "";
  return fmt::format("{}:{:02x}", bytes.size(), fmt::join(std::span(stream).first(size), ""));
}

std::optional<std::string> bytes_in(const std::string& text) {
  const char* end = text.data() + text.size();
  uLongf size = 0;
  const char* digits = std::from_chars(text.data(), end, size).ptr;
  if (digits == end || *digits != ':' || size > kMostBytes) return std::nullopt;
  ++digits;
  std::vector<Bytef> stream((end - digits) / 2);
  for (size_t i = 0; i < stream.size(); ++i)
    std::from_chars(digits + 2 * i, digits + 2 * i + 2, stream[i], 16);
  std::string bytes(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size, stream.data(), stream.size()) !=
      Z_OK)
    return std::nullopt;
  return bytes;
}

std::string packed_without(const onnx::Document& document, const std::set<std::string>& left_out) {
  onnx::Document light = document;
  light.metadata = {{kInputCount, std::to_string(document.graph.inputs.size())}};
  std::erase_if(light.graph.initializers, [&](const onnx::TensorProto& tensor) {
    if (!left_out.contains(tensor.name)) return !tensor.read;  // no operation takes such a type
    std::vector<onnx::Dimension> axes;
    axes.reserve(tensor.shape.size());
    for (const int64_t size : tensor.shape) axes.push_back({size});
    light.graph.inputs.push_back({tensor.name, tensor.type, std::move(axes)});
    return true;
  });
  if (bytes_of_tensors(light.graph) > kMostBytes / 2) return "";
  const std::string bytes = onnx::serialize(light);
  return bytes.size() > kMostBytes ? "" : compressed_text(bytes);
}

}  // namespace

std::shared_future<std::string> pack_document(const std::shared_ptr<const onnx::Document>& document,
                                              const Model& model) {
  std::set<std::string> left_out;
  for (const Variable& variable : model.graph.variables()) {
    if (variable.kind != Variable::Kind::constant &&
        variable.type.elements() > onnx::kMostReadValues)
      left_out.insert(variable.name);
  }
  return std::async(std::launch::deferred, [=] { return packed_without(*document, left_out); });
}

onnx::Document unpack_document(const std::string& packed, const std::string& model) {
  const auto damaged = [&] {
    return bad_input(
        "the ONNX graph that the checkpoint keeps of {} is damaged; give the file too, with "
        "--model=FILE.onnx",
        model);
  };
  std::optional<std::string> bytes = bytes_in(packed);
  if (!bytes) throw damaged();
  onnx::Document document = onnx::parse_document(std::move(*bytes), "the checkpoint of " + model);
  std::vector<onnx::ValueInfo>& inputs = document.graph.inputs;
  const size_t count = std::strtoull(document.metadata[kInputCount].c_str(), nullptr, 10);
  if (count == 0 || count > inputs.size()) throw damaged();
  for (const onnx::ValueInfo& input : std::span(inputs).subspan(count)) {
    if (!input.shape || !onnx::is_floating(input.type)) throw damaged();
    Shape shape;
    for (const onnx::Dimension& axis : *input.shape) shape.push_back(axis.size.value_or(0));
    element_count(shape);  // throws if it is too large
    document.graph.initializers.push_back(
        {input.name, input.type, shape, [model, name = input.name](std::span<std::byte> /*to*/) {
           throw bad_input(
               "{} needs the file's own {} to be built for other sizes; give the file too, with "
               "--model=FILE.onnx",
               model, name);
         }});
  }
  inputs.resize(count);
  return document;
}

uint64_t fingerprint_of(const onnx::Document& document) {
  uint64_t key = document.opset;
  const auto add = [&](const auto& words) {
    key = derive_key_from_name(key, fmt::to_string(fmt::join(words, " ")));
  };
  for (const onnx::ValueInfo& input : document.graph.inputs) {
    for (const onnx::Dimension& axis : input.shape.value_or(std::vector<onnx::Dimension>()))
      key = derive_key(key, axis.size.value_or(0));
  }
  for (const onnx::TensorProto& tensor : document.graph.initializers) add(tensor.shape);
  for (const onnx::NodeProto& node : document.graph.nodes) {
    add(std::array{node.op_type});
    add(node.inputs);
    add(node.outputs);
    for (const auto& [name, value] : node.attributes) {
      std::visit(
          [&]<typename T>(const T& each) {
            if constexpr (std::is_arithmetic_v<T>) add(std::array{each});
            if constexpr (requires { each.begin(); }) add(each);
          },
          value);
    }
  }
  return key;
}

}  // namespace enginebench
