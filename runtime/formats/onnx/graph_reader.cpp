#include <algorithm>
#include <array>
#include <set>

#include "core/error.h"
#include "runtime/formats/onnx/reading.h"

namespace enginebench::onnx {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

std::vector<Dimension> parse_shape(Reading& reading, Message message) {
  std::vector<Dimension> shape;
  for (pbf_reader axes(message); axes.next(TypeField::dim, pbf_wire_type::length_delimited);) {
    if (std::ssize(shape) == kMostRank) {
      reading.fail_limit(fmt::format("it has a value with more than {} axes", kMostRank));
    }
    const Message axis = axes.get_view();
    Dimension& dimension = shape.emplace_back();
    dimension.name = reading.name(field_of(axis, TypeField::dim_param));
    for (pbf_reader reader(axis); reader.next(TypeField::dim_value, pbf_wire_type::varint);) {
      // Some exporters write -1 for a free size.
      if (const int64_t size = reader.get_int64(); size >= 0) dimension.size = size;
    }
  }
  return shape;
}

ValueInfo parse_value_info(Reading& reading, Message message) {
  reading.spend(sizeof(ValueInfo));
  ValueInfo info{reading.name(field_of(message, ValueInfoField::name))};
  for (pbf_reader reader(field_of(field_of(message, ValueInfoField::type), TypeField::tensor_type));
       reader.next();) {
    if (reader.tag_and_type() == as_varint(TypeField::elem_type)) {
      info.type = static_cast<DataType>(reader.get_int32());
    } else if (reader.tag_and_type() == as_bytes(TypeField::shape)) {
      info.shape = parse_shape(reading, reader.get_view());
    } else {
      reader.skip();
    }
  }
  for (pbf_reader reader(message);
       reader.next(ValueInfoField::metadata_props, pbf_wire_type::length_delimited);) {
    reading.add_entry(reader.get_view(), info.metadata);
  }
  return info;
}

// What names and attributes mean in the main graph, or in one call of a function.
struct Scope {
  struct Argument {
    Message attribute;
    const Scope* scope;
  };

  const Scope* caller = nullptr;
  const char* function = nullptr;  // where its message starts
  std::string prefix = {};         // of the call's own values
  std::map<std::string, std::string> values = {};
  std::map<std::string, Argument> attributes = {};
};

// A function is inlined by parsing its nodes again for each call.
class GraphReader {
 public:
  GraphReader(Reading& reading, const std::vector<Message>& functions) : reading_(reading) {
    for (const Message function : functions) {
      functions_[{reading.domain(field_of(function, FunctionField::domain)),
                  reading.name(field_of(function, FunctionField::name)),
                  reading.name(field_of(function, FunctionField::overload))}] = function;
    }
  }

  GraphProto graph(Message message, const Scope& scope, int depth);

 private:
  void add_node(Message message, const Scope& scope, int depth, std::vector<NodeProto>& nodes);
  void add_call(const NodeProto& call, Message function, Scope scope, int depth,
                std::vector<NodeProto>& nodes);
  // Unset if it refers to one that the call leaves out.
  std::optional<Scope::Argument> follow(Message attribute, const Scope& scope);
  AttributeValue attribute_value(Message message, const Scope& scope, int depth);
  std::string value_name(const std::string& name, const Scope& scope);
  void check_depth(int depth) const;

  Reading& reading_;
  std::map<std::array<std::string, 3>, Message> functions_;  // by domain, name and overload
  int64_t node_count_ = 0;
};

void GraphReader::check_depth(int depth) const {
  if (depth <= kMostNesting) return;
  reading_.fail_limit(fmt::format("its graphs and functions nest more than {} deep", kMostNesting));
}

std::string GraphReader::value_name(const std::string& name, const Scope& scope) {
  if (name.empty() || scope.caller == nullptr) return name;
  const auto given = scope.values.find(name);
  std::string outer = given == scope.values.end() ? scope.prefix + name : given->second;
  reading_.spend(outer.size());
  return outer;
}

std::optional<Scope::Argument> GraphReader::follow(Message attribute, const Scope& scope) {
  const Message reference = field_of(attribute, AttributeField::ref_attr_name);
  if (reference.empty()) return {{attribute, &scope}};
  const auto given = scope.attributes.find(reading_.name(reference));
  if (given == scope.attributes.end()) return std::nullopt;
  reading_.spend(given->second.attribute.size());
  return given->second;
}

AttributeValue GraphReader::attribute_value(Message message, const Scope& scope, int depth) {
  reading_.spend(sizeof(AttributeValue));
  auto type = AttributeType::undefined;
  float real = 0;
  int64_t whole = 0;
  std::vector<float> floats;
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
  for (pbf_reader reader(message); reader.next();) {
    switch (reader.tag_and_type()) {
      case as_varint(AttributeField::type):
        type = static_cast<AttributeType>(reader.get_int32());
        break;
      case as_fixed32(AttributeField::f):
        real = reader.get_float();
        break;
      case as_varint(AttributeField::i):
        whole = reader.get_int64();
        break;
      case as_fixed32(AttributeField::floats):
        reading_.spend(sizeof(float));
        floats.push_back(reader.get_float());
        break;
      case as_bytes(AttributeField::floats): {
        const auto packed = reader.get_packed_float();
        reading_.spend(packed.size() * sizeof(float));
        floats.insert(floats.end(), packed.begin(), packed.end());
        break;
      }
      case as_varint(AttributeField::ints):
      case as_bytes(AttributeField::ints):
        reading_.add_integers(reader, integers);
        break;
      case as_bytes(AttributeField::strings):
        reading_.spend(sizeof(std::string));
        strings.push_back(reading_.text(reader.get_view()));
        break;
      default:
        reader.skip();
    }
  }
  switch (type) {
    case AttributeType::f:
      return real;
    case AttributeType::i:
      return whole;
    case AttributeType::s:
      return reading_.text(field_of(message, AttributeField::s));
    case AttributeType::t:
      return parse_tensor(reading_, field_of(message, AttributeField::t));
    case AttributeType::g:
      return std::make_shared<GraphProto>(
          graph(field_of(message, AttributeField::g), scope, depth + 1));
    case AttributeType::floats:
      return floats;
    case AttributeType::ints:
      return integers;
    case AttributeType::strings:
      return strings;
    default:
      return {};
  }
}

void GraphReader::add_node(Message message, const Scope& scope, int depth,
                           std::vector<NodeProto>& nodes) {
  if (++node_count_ > kMostNodes) {
    reading_.fail_limit(fmt::format("it has more than {} nodes{}", kMostNodes,
                                    functions_.empty() ? "" : " once its functions are inlined"));
  }
  NodeProto node;
  std::string overload;
  std::map<std::string, Scope::Argument> attributes;
  for (pbf_reader reader(message); reader.next();) {
    switch (reader.tag_and_type()) {
      case as_bytes(NodeField::input):
        node.inputs.push_back(value_name(reading_.name(reader.get_view()), scope));
        break;
      case as_bytes(NodeField::output):
        node.outputs.push_back(value_name(reading_.name(reader.get_view()), scope));
        break;
      case as_bytes(NodeField::name):
        reading_.spend(scope.prefix.size());
        node.name = scope.prefix + reading_.name(reader.get_view());
        break;
      case as_bytes(NodeField::op_type):
        node.op_type = reading_.name(reader.get_view());
        break;
      case as_bytes(NodeField::domain):
        node.domain = reading_.domain(reader.get_view());
        break;
      case as_bytes(NodeField::overload):
        overload = reading_.name(reader.get_view());
        break;
      case as_bytes(NodeField::attribute): {
        const Message attribute = reader.get_view();
        std::string name = reading_.name(field_of(attribute, AttributeField::name));
        if (const auto argument = follow(attribute, scope)) attributes[std::move(name)] = *argument;
        break;
      }
      default:
        reader.skip();
    }
  }
  if (node.op_type.empty()) reading_.fail_damaged("one of its nodes names no operation");
  if (const auto function = functions_.find({node.domain, node.op_type, overload});
      function != functions_.end()) {
    add_call(node, function->second,
             {.caller = &scope,
              .function = function->second.data(),
              .prefix = fmt::format("{}#{}/", node.op_type, node_count_),
              .attributes = std::move(attributes)},
             depth + 1, nodes);
    return;
  }
  for (const auto& [name, argument] : attributes) {
    node.attributes[name] = attribute_value(argument.attribute, *argument.scope, depth);
  }
  nodes.push_back(std::move(node));
}

void GraphReader::add_call(const NodeProto& call, Message function, Scope scope, int depth,
                           std::vector<NodeProto>& nodes) {
  for (const Scope* outer = scope.caller; outer != nullptr; outer = outer->caller) {
    if (outer->function == scope.function) {
      reading_.fail_damaged(fmt::format("its function '{}' calls itself", call.op_type));
    }
  }
  check_depth(depth);
  reading_.spend(function.size());
  const auto each = [&](uint32_t tag, const auto& visit) {
    size_t index = 0;
    for (pbf_reader reader(function); reader.next(tag, pbf_wire_type::length_delimited);) {
      visit(reader.get_view(), index++);
    }
  };
  each(FunctionField::attribute_proto, [&](Message attribute, size_t) {
    scope.attributes.try_emplace(reading_.name(field_of(attribute, AttributeField::name)),
                                 Scope::Argument{attribute, &scope});
  });
  each(FunctionField::input, [&](Message name, size_t index) {
    scope.values[reading_.name(name)] = index < call.inputs.size() ? call.inputs[index] : "";
  });
  each(FunctionField::output, [&](Message name, size_t index) {
    if (index >= call.outputs.size() || call.outputs[index].empty()) return;
    const auto [value, is_new] = scope.values.try_emplace(reading_.name(name), call.outputs[index]);
    if (is_new) return;
    // It hands an input through, or one value out twice.
    reading_.spend(sizeof(NodeProto) + value->second.size());
    nodes.push_back({"Identity", {value->second}, {call.outputs[index]}});
  });
  each(FunctionField::node, [&](Message node, size_t) { add_node(node, scope, depth, nodes); });
}

GraphProto GraphReader::graph(Message message, const Scope& scope, int depth) {
  check_depth(depth);
  reading_.spend(sizeof(GraphProto));
  const auto value_info = [&](Message field) {
    ValueInfo info = parse_value_info(reading_, field);
    info.name = value_name(info.name, scope);
    return info;
  };
  GraphProto graph;
  for (pbf_reader reader(message); reader.next();) {
    switch (reader.tag_and_type()) {
      case as_bytes(GraphField::node):
        add_node(reader.get_view(), scope, depth, graph.nodes);
        break;
      case as_bytes(GraphField::name):
        graph.name = reading_.name(reader.get_view());
        break;
      case as_bytes(GraphField::initializer): {
        TensorProto& tensor =
            graph.initializers.emplace_back(parse_tensor(reading_, reader.get_view()));
        tensor.name = value_name(tensor.name, scope);
        break;
      }
      case as_bytes(GraphField::input):
        graph.inputs.push_back(value_info(reader.get_view()));
        break;
      case as_bytes(GraphField::output):
        graph.outputs.push_back(value_info(reader.get_view()));
        break;
      case as_bytes(GraphField::value_info):
        if (ValueInfo info = value_info(reader.get_view()); !info.metadata.empty()) {
          graph.initializer_metadata[info.name] = std::move(info.metadata);
        }
        break;
      case as_bytes(GraphField::metadata_props):
        reading_.add_entry(reader.get_view(), graph.metadata);
        break;
      case as_bytes(GraphField::sparse_initializer):
        throw bad_input(
            "{} has sparse initializers, which are not supported; export it with dense weights",
            reading_.source()->name());
      default:
        reader.skip();
    }
  }
  std::set<std::string_view> initializers;
  for (const TensorProto& tensor : graph.initializers) initializers.insert(tensor.name);
  std::erase_if(graph.inputs,
                [&](const ValueInfo& input) { return initializers.contains(input.name); });
  std::erase_if(graph.initializer_metadata,
                [&](const auto& entry) { return !initializers.contains(entry.first); });
  return graph;
}

}  // namespace

GraphProto parse_graph(Reading& reading, Message message, const std::vector<Message>& functions) {
  return GraphReader(reading, functions).graph(message, {}, 0);
}

}  // namespace enginebench::onnx
