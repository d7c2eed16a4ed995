#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/graph/tensor_type.h"

// An ONNX file as plain data. The names follow onnx.proto.
namespace enginebench::onnx {

// TensorProto.DataType. A file may hold other numbers too.
enum class DataType : int32_t {
  undefined = 0,
  f32 = 1,
  u8 = 2,
  i8 = 3,
  u16 = 4,
  i16 = 5,
  i32 = 6,
  i64 = 7,
  string = 8,
  boolean = 9,
  f16 = 10,
  f64 = 11,
  u32 = 12,
  u64 = 13,
  bf16 = 16,
};

bool is_floating(DataType type);  // f16, bf16, f32 or f64
bool is_whole(DataType type);     // an integer of 8 to 64 bits, or a boolean
std::string name_of(DataType type);

using Properties = std::map<std::string, std::string>;

// Its values are read when they are asked for, so that a model's weights are never all in memory.
struct TensorProto {
  static TensorProto of_floats(std::string name, Shape shape, std::vector<float> values);
  static TensorProto of_integers(std::string name, Shape shape, std::vector<int64_t> values);

  // These convert from any floating or whole type, and throw for another.
  std::vector<float> floats() const;
  std::vector<double> doubles() const;

  std::string name;
  DataType type = DataType::f32;
  Shape shape = {};  // may have sizes of 0
  // As raw_data has them: little-endian, and as many as the type and the shape call for.
  std::function<std::string()> bytes = {};
};

struct GraphProto;

// A monostate is a kind that no supported operation has.
using AttributeValue =
    std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                 std::vector<float>, TensorProto, std::shared_ptr<GraphProto>>;

struct NodeProto {
  std::string op_type;
  std::vector<std::string> inputs = {};  // one that is left out has an empty name
  std::vector<std::string> outputs = {};
  std::map<std::string, AttributeValue> attributes = {};
  std::string name = {};
  std::string domain = {};  // empty for ONNX's own, also if the file says ai.onnx
};

struct Dimension {
  std::optional<int64_t> size = {};  // unset if it is free
  std::string name = {};
};

struct ValueInfo {
  std::string name;
  DataType type = DataType::undefined;  // which it also is for a sequence or a map
  std::optional<std::vector<Dimension>> shape = {};
  Properties metadata = {};
};

struct GraphProto {
  std::string name = {};
  std::vector<NodeProto> nodes = {};
  std::vector<TensorProto> initializers = {};
  std::vector<ValueInfo> inputs = {};  // without those that are initializers too
  std::vector<ValueInfo> outputs = {};
  Properties metadata = {};
  // The metadata in the value_info of initializers, by their names.
  std::map<std::string, Properties> initializer_metadata = {};
};

struct Document {
  GraphProto graph;
  int64_t opset = 0;  // of ONNX's own domain
  std::string producer = {};
  Properties metadata = {};
};

// Calls of the file's own functions are replaced by their nodes. Throws if the file is damaged or
// beyond a limit, or if its external data is missing, too short or outside its folder.
Document read_document(const std::filesystem::path& path);
// The same for a model without external data. Errors call it `origin`.
Document parse_document(std::string bytes, const std::string& origin);
// A file that holds one tensor, as ONNX's test data does.
TensorProto read_tensor(const std::filesystem::path& path);

// Writes whole or not at all, and returns the bytes written. Weights that would take the file past
// protobuf's 2 GiB go into PATH.data.
int64_t write_document(const Document& document, const std::filesystem::path& path);
std::string serialize(const Document& document);

}  // namespace enginebench::onnx
