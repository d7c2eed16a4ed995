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

bool is_floating(DataType type);      // f16, bf16, f32 or f64
bool is_whole(DataType type);         // an integer of 8 to 64 bits, or a boolean
int64_t bytes_of_one(DataType type);  // 0 if it is neither
std::string name_of(DataType type);

using Properties = std::map<std::string, std::string>;

// Its values are read when they are asked for, so that a model's weights are never all in memory.
struct TensorProto {
  static TensorProto of_floats(std::string name, Shape shape, std::vector<float> values);
  static TensorProto of_integers(std::string name, Shape shape, std::vector<int64_t> values);
  static TensorProto of_bytes(std::string name, DataType type, Shape shape, std::string bytes);

  // All of these throw for a type that is neither floating nor whole.
  std::vector<float> floats() const;
  std::vector<double> doubles() const;
  std::vector<int64_t> integers() const;  // rounded towards 0, and cut to the range
  std::string bytes() const;              // as raw_data has them
  int64_t byte_count() const;

  std::string name;
  DataType type = DataType::f32;
  Shape shape = {};  // may have sizes of 0
  // Fills byte_count() bytes. Several threads may call it.
  std::function<void(std::span<std::byte>)> read = {};
};

struct GraphProto;

// A monostate is a kind that no supported operation has.
using AttributeValue =
    std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                 std::vector<float>, std::vector<std::string>, TensorProto,
                 std::shared_ptr<GraphProto>>;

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
  std::vector<std::filesystem::path> external_files = {};  // those it was read with
};

// Calls of the file's own functions are replaced by their nodes. Each value then has one source,
// which comes before its readers. Names are escaped, so that they can be printed and saved; string
// attributes and the values of metadata are not. Throws if the file is damaged or beyond a limit,
// or if its external data is missing, too short or outside its folder.
Document read_document(const std::filesystem::path& path);
// The same for a model without external data. Errors call it `origin`.
Document parse_document(std::string bytes, const std::string& origin);
// A file that holds one tensor, as ONNX's test data does.
TensorProto read_tensor(const std::filesystem::path& path);

inline constexpr int64_t kMostFileBytes = INT32_MAX;  // protobuf's limit

// Writes whole or not at all, and returns the bytes written. Weights that would take the file past
// `most_bytes` go into PATH.data, or PATH.2.data and so on if that exists.
int64_t write_document(const Document& document, const std::filesystem::path& path,
                       int64_t most_bytes = kMostFileBytes);
std::string serialize(const Document& document);

}  // namespace enginebench::onnx
