#include <protozero/pbf_writer.hpp>
#include <set>

#include "core/error.h"
#include "runtime/files/atomic_file.h"
#include "runtime/formats/onnx/document.h"
#include "runtime/formats/onnx/fields.h"

// Inner messages are added as strings, since protozero would drop one that is empty.
namespace enginebench::onnx {
namespace {

using protozero::pbf_writer;

// Smaller ones stay in the model, where tools that infer shapes look for them.
constexpr int64_t kLeastExternalBytes = 1024;
// So that a runtime can map each tensor.
constexpr int64_t kExternalAlignment = 4096;

// The oldest that has the opset, so that old runtimes read the file.
int64_t ir_version(int64_t opset) {
  if (opset <= 18) return 8;
  if (opset <= 20) return 9;
  return opset <= 22 ? 10 : 11;
}

void add_properties(pbf_writer& writer, uint32_t tag, const Properties& properties) {
  for (const auto& [key, value] : properties) {
    pbf_writer entry(writer, tag);
    entry.add_string(EntryField::key, key);
    entry.add_string(EntryField::value, value);
  }
}

// What comes before the bytes of a field of that size.
std::string field_start(uint32_t tag, int64_t size) {
  std::string start;
  protozero::add_varint_to_buffer(
      &start, protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&start, size);
  return start;
}

// All but its values, which follow unless `place` says where they are.
std::string tensor_start(const TensorProto& tensor, const Properties& place = {}) {
  std::string message;
  pbf_writer writer(message);
  for (const int64_t size : tensor.shape) writer.add_int64(TensorField::dims, size);
  writer.add_int32(TensorField::data_type, static_cast<int32_t>(tensor.type));
  writer.add_string(TensorField::name, tensor.name);
  if (place.empty()) return message + field_start(TensorField::raw_data, tensor.byte_count());
  add_properties(writer, TensorField::external_data, place);
  writer.add_int32(TensorField::data_location, kExternalLocation);
  return message;
}

std::string encode(const ValueInfo& info) {
  std::string message;
  pbf_writer writer(message);
  writer.add_string(ValueInfoField::name, info.name);
  if (info.type != DataType::undefined) {
    pbf_writer type(writer, ValueInfoField::type);
    pbf_writer tensor(type, TypeField::tensor_type);
    tensor.add_int32(TypeField::elem_type, static_cast<int32_t>(info.type));
    if (info.shape) {
      std::string shape;
      for (const Dimension& dimension : *info.shape) {
        std::string axis;
        if (dimension.size) {
          pbf_writer(axis).add_int64(TypeField::dim_value, *dimension.size);
        } else if (!dimension.name.empty()) {
          pbf_writer(axis).add_string(TypeField::dim_param, dimension.name);
        }
        pbf_writer(shape).add_message(TypeField::dim, axis);
      }
      tensor.add_message(TypeField::shape, shape);
    }
  }
  add_properties(writer, ValueInfoField::metadata_props, info.metadata);
  return message;
}

std::string encode_without_initializers(const GraphProto& graph);

struct AttributeWriter {
  AttributeType operator()(std::monostate) { return AttributeType::undefined; }
  AttributeType operator()(int64_t value) {
    writer.add_int64(AttributeField::i, value);
    return AttributeType::i;
  }
  AttributeType operator()(float value) {
    writer.add_float(AttributeField::f, value);
    return AttributeType::f;
  }
  AttributeType operator()(const std::string& value) {
    writer.add_string(AttributeField::s, value);
    return AttributeType::s;
  }
  AttributeType operator()(const std::vector<int64_t>& values) {
    for (const int64_t value : values) writer.add_int64(AttributeField::ints, value);
    return AttributeType::ints;
  }
  AttributeType operator()(const std::vector<float>& values) {
    for (const float value : values) writer.add_float(AttributeField::floats, value);
    return AttributeType::floats;
  }
  AttributeType operator()(const std::vector<std::string>& values) {
    for (const std::string& value : values) writer.add_string(AttributeField::strings, value);
    return AttributeType::strings;
  }
  AttributeType operator()(const TensorProto& tensor) {
    writer.add_message(AttributeField::t, tensor_start(tensor) + tensor.bytes());
    return AttributeType::t;
  }
  AttributeType operator()(const std::shared_ptr<GraphProto>& graph) {
    std::string message = encode_without_initializers(*graph);
    for (const TensorProto& tensor : graph->initializers) {
      pbf_writer(message).add_message(GraphField::initializer,
                                      tensor_start(tensor) + tensor.bytes());
    }
    writer.add_message(AttributeField::g, message);
    return AttributeType::g;
  }

  pbf_writer& writer;
};

std::string encode(const NodeProto& node) {
  std::string message;
  pbf_writer writer(message);
  for (const std::string& input : node.inputs) writer.add_string(NodeField::input, input);
  for (const std::string& output : node.outputs) writer.add_string(NodeField::output, output);
  if (!node.name.empty()) writer.add_string(NodeField::name, node.name);
  writer.add_string(NodeField::op_type, node.op_type);
  for (const auto& [name, value] : node.attributes) {
    pbf_writer attribute(writer, NodeField::attribute);
    attribute.add_string(AttributeField::name, name);
    const AttributeType type = std::visit(AttributeWriter{attribute}, value);
    attribute.add_int32(AttributeField::type, static_cast<int32_t>(type));
  }
  if (!node.domain.empty()) writer.add_string(NodeField::domain, node.domain);
  return message;
}

std::string encode_without_initializers(const GraphProto& graph) {
  std::string message;
  pbf_writer writer(message);
  for (const NodeProto& node : graph.nodes) writer.add_message(GraphField::node, encode(node));
  writer.add_string(GraphField::name, graph.name.empty() ? "graph" : graph.name);
  for (const ValueInfo& info : graph.inputs) writer.add_message(GraphField::input, encode(info));
  for (const ValueInfo& info : graph.outputs) writer.add_message(GraphField::output, encode(info));
  for (const auto& [name, metadata] : graph.initializer_metadata) {
    writer.add_message(GraphField::value_info,
                       encode(ValueInfo{.name = name, .metadata = metadata}));
  }
  add_properties(writer, GraphField::metadata_props, graph.metadata);
  return message;
}

std::string encode_without_graph(const Document& document) {
  std::string message;
  pbf_writer writer(message);
  writer.add_int64(ModelField::ir_version, ir_version(document.opset));
  writer.add_string(ModelField::producer_name, document.producer);
  std::set<std::string> domains = {""};
  for (const NodeProto& node : document.graph.nodes) domains.insert(node.domain);
  for (const std::string& domain : domains) {
    pbf_writer opset(writer, ModelField::opset_import);
    opset.add_string(OpsetField::domain, domain);
    opset.add_int64(OpsetField::version, domain.empty() ? document.opset : 1);
  }
  add_properties(writer, ModelField::metadata_props, document.metadata);
  return message;
}

// A file's content, whose weights are read one at a time as it is written.
class Content {
 public:
  void add(std::string text, const TensorProto* values_after = nullptr) {
    size_ += std::ssize(text) + (values_after != nullptr ? values_after->byte_count() : 0);
    pieces_.emplace_back(std::move(text), values_after);
  }
  void prepend(const std::string& text) {
    size_ += std::ssize(text);
    pieces_.emplace(pieces_.begin(), text, nullptr);
  }
  int64_t size() const { return size_; }

  void emit(const std::function<void(std::string_view)>& take) const {
    for (const auto& [text, tensor] : pieces_) {
      take(text);
      if (tensor != nullptr) take(tensor->bytes());
    }
  }
  void write(const std::filesystem::path& path) const {
    AtomicFile file(path);
    emit([&](std::string_view bytes) { file.write(bytes); });
    file.commit();
  }

 private:
  std::vector<std::pair<std::string, const TensorProto*>> pieces_;
  int64_t size_ = 0;
};

struct Files {
  Content model;
  Content data;
};

// `location` names the file for the weights, and is empty if they stay in the model.
Files lay_out(const Document& document, const std::string& location = "") {
  Files files;
  files.model.add(encode_without_initializers(document.graph));
  for (const TensorProto& tensor : document.graph.initializers) {
    const int64_t bytes = tensor.byte_count();
    if (location.empty() || bytes < kLeastExternalBytes) {
      const std::string start = tensor_start(tensor);
      files.model.add(field_start(GraphField::initializer, std::ssize(start) + bytes) + start,
                      &tensor);
      continue;
    }
    const int64_t offset = round_up(files.data.size(), kExternalAlignment);
    files.data.add(std::string(offset - files.data.size(), '\0'), &tensor);
    const std::string message = tensor_start(tensor, {{"location", location},
                                                      {"offset", std::to_string(offset)},
                                                      {"length", std::to_string(bytes)}});
    files.model.add(field_start(GraphField::initializer, std::ssize(message)) + message);
  }
  files.model.prepend(encode_without_graph(document) +
                      field_start(ModelField::graph, files.model.size()));
  return files;
}

}  // namespace

int64_t write_document(const Document& document, const std::filesystem::path& path,
                       int64_t most_bytes) {
  Files files = lay_out(document);
  if (files.model.size() <= most_bytes) {
    check_room(path, files.model.size());
    files.model.write(path);
    return files.model.size();
  }
  // An earlier model may still need its own.
  std::filesystem::path data_path = path.string() + ".data";
  for (int number = 2; exists(symlink_status(data_path)); ++number) {
    data_path = fmt::format("{}.{}.data", path.string(), number);
  }
  files = lay_out(document, data_path.filename().string());
  if (files.model.size() > most_bytes) {
    throw bad_input(
        "cannot write {}: its constants alone are too large for an ONNX file; use a "
        "smaller input",
        path.string());
  }
  const int64_t bytes = files.model.size() + files.data.size();
  check_room(path, bytes);
  files.data.write(data_path);
  files.model.write(path);
  return bytes;
}

std::string serialize(const Document& document) {
  std::string bytes;
  lay_out(document).model.emit([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace enginebench::onnx
