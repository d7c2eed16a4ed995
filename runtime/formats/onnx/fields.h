#pragma once

#include <cstdint>

// The numbers that onnx.proto gives to the fields that we read or write.
namespace enginebench::onnx {

struct ModelField {
  enum : uint32_t {
    ir_version = 1,
    producer_name = 2,
    graph = 7,
    opset_import = 8,
    metadata_props = 14,
    functions = 25,
  };
};

struct OpsetField {
  enum : uint32_t { domain = 1, version = 2 };
};

struct EntryField {
  enum : uint32_t { key = 1, value = 2 };
};

struct FunctionField {
  enum : uint32_t {
    name = 1,
    input = 4,
    output = 5,
    node = 7,
    opset_import = 9,
    domain = 10,
    attribute_proto = 11,
    overload = 13,
  };
};

struct GraphField {
  enum : uint32_t {
    node = 1,
    name = 2,
    initializer = 5,
    input = 11,
    output = 12,
    value_info = 13,
    sparse_initializer = 15,
    metadata_props = 16,
  };
};

struct NodeField {
  enum : uint32_t {
    input = 1,
    output = 2,
    name = 3,
    op_type = 4,
    attribute = 5,
    domain = 7,
    overload = 8,
  };
};

struct AttributeField {
  enum : uint32_t {
    name = 1,
    f = 2,
    i = 3,
    s = 4,
    t = 5,
    g = 6,
    floats = 7,
    ints = 8,
    strings = 9,
    type = 20,
    ref_attr_name = 21,
  };
};

enum class AttributeType : int32_t { undefined, f, i, s, t, g, floats, ints, strings };

struct TensorField {
  enum : uint32_t {
    dims = 1,
    data_type = 2,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13,
    data_location = 14,
  };
};

inline constexpr int32_t kExternalLocation = 1;

struct ValueInfoField {
  enum : uint32_t { name = 1, type = 2, metadata_props = 4 };
};

// Of TypeProto, and of the messages inside it.
struct TypeField {
  enum : uint32_t {
    tensor_type = 1,
    elem_type = 1,
    shape = 2,
    dim = 1,
    dim_value = 1,
    dim_param = 2,
  };
};

}  // namespace enginebench::onnx
