#include <nlohmann/json.hpp>

#include "runtime/formats/model_json.h"
#include "runtime/onnx/export/export.h"
#include "runtime/onnx/import.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/onnx.h"
#include "tests/support/operations.h"
#include "tests/support/protobuf.h"

namespace enginebench::test {
namespace {

void read_onnx(const std::string& input, const TemporaryFolder& folder) {
  constexpr int64_t kFreeSize = 4;
  constexpr int64_t kMostValues = 1 << 20;  // a run checks its memory before it reads any
  folder.write("weights", std::string(64, '\0'));
  const onnx::Document document = onnx::read_document(folder.write("model.onnx", input));
  onnx::ImportOptions options;
  for (const onnx::Input& each : onnx::inputs_of(document)) {
    Shape& shape = options.input_shapes[each.name];
    for (const onnx::Dimension& axis : each.example) shape.push_back(axis.size.value_or(kFreeSize));
  }
  ModelSpec spec{onnx::import_model(document, "model", options).model};
  for (const Variable& variable : spec.model.graph.variables()) {
    if (variable.initializer.given && variable.type.elements() <= kMostValues)
      variable.initializer.given();
  }
  Graph batch;
  instantiate(spec.model, batch, add_inputs(spec.model, batch, 3), true);
  model_from_json(model_to_json(spec.model));
  spec.recipe.objectives.resize(spec.model.output_names.size(), {{op::LossKind::squared_error}});
  onnx::to_document(spec, {});
}

// What PyTorch writes around its layers: arithmetic on shapes, and operations in pieces.
std::string shape_arithmetic() {
  using Integers = OnnxBuilder::Integers;
  OnnxBuilder net;
  std::string x = net.input("x", {OnnxBuilder::kFree, 4, OnnxBuilder::kFree, 2});
  const std::string shape = net.node("Shape", {x});
  const std::string batch =
      net.node("Unsqueeze", {net.node("Gather", {shape, net.integer(0)}), net.integers({0})});
  const std::string groups =
      net.node("Concat", {batch, net.integers({2, -1})}, {{"axis", int64_t{0}}});
  x = net.node("InstanceNormalization", {net.node("Reshape", {x, groups}),
                                         net.weights("scale", {2}), net.weights("shift", {2})});
  x = net.node("Resize", {net.node("Reshape", {x, shape}), "", net.floats({4}, {1, 1, 2, 2})},
               {{"mode", "linear"}});
  x = net.node("Pad", {x, net.integers({0, 0, 1, 0, 0, 0, 0, 1})}, {{"mode", "reflect"}});
  x = net.node("Slice",
               {x, net.integers({-1}), net.integers({0}), net.integers({2}), net.integers({-2})});
  const auto halves =
      net.node_with_outputs(2, "Split", {x, net.integers({2, 2})}, {{"axis", int64_t{1}}});
  x = net.node("ReduceMean", {net.node("Mul", halves), net.integers({2})},
               {{"keepdims", int64_t{0}}});
  const std::string places = net.node("Range", {net.integer(0), net.integer(5), net.integer(1)});
  const std::string kept =
      net.node("Expand", {net.node("Less", {places, net.integer(3)}), net.node("Shape", {x})});
  x = net.node("Where", {kept, x, net.node("ConstantOfShape", {net.integers({1})})});
  return serialize(
      net.output(net.node("Transpose", {x}, {{"perm", Integers{0, 2, 1}}}), "y").document());
}

// A function with an attribute, and weights in a typed field and in another file.
std::string function_and_external_data() {
  using protobuf::field, protobuf::number;
  const auto node = [](const char* op_type, const char* a, const char* b, const char* result) {
    return field(1, a) + field(1, b) + field(2, result) + field(4, op_type);
  };
  const auto tensor = [](const char* name) { return number(1, 2) + number(2, 1) + field(8, name); };
  const std::string axes = field(1, field(2, "batch")) + field(1, number(1, 2));
  const std::string graph =
      field(1, node("Join", "x", "x", "t") +
                   field(5, field(1, "along") + number(3, 1) + number(20, 2))) +
      field(1, node("Concat", "a", "b", "w") + field(5, field(1, "axis") + number(20, 2))) +
      field(1, node("Mul", "t", "w", "y")) +
      field(5, tensor("a") + field(4, bytes_of<float>({1, 2}))) +
      field(5, tensor("b") + number(14, 1) + field(13, field(1, "location") + field(2, "weights")) +
                   field(13, field(1, "offset") + field(2, "8"))) +
      field(11, field(1, "x") + field(2, field(1, number(1, 1) + field(2, axes)))) +
      field(12, field(1, "y"));
  const std::string function =
      field(1, "Join") + field(4, "p") + field(4, "q") + field(5, "r") +
      field(7, node("Concat", "p", "q", "r") + field(5, field(1, "axis") + field(21, "along")));
  return field(7, graph) + field(8, number(2, 18)) + field(25, function);
}

std::vector<std::string> onnx_examples() {
  std::vector<std::string> examples{shape_arithmetic(), function_and_external_data()};
  for (const ModelSpec& spec : models_with_every_operation()) {
    onnx::Document document = onnx::to_document(spec, seeded_weights);
    // So that changes fall on what the importer reads.
    document.metadata.clear();
    for (onnx::NodeProto& node : document.graph.nodes) node.name.clear();
    examples.push_back(serialize(document));
  }
  return examples;
}

}  // namespace

Parser onnx_parser() { return {"onnx", read_onnx, onnx_examples}; }

}  // namespace enginebench::test
