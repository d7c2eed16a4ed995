#include <fmt/format.h>

#include <filesystem>

#include "runtime/host/resources.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/onnx.h"
#include "tests/support/protobuf.h"

// The numbers of fields are those of onnx.proto, written out so that ours are checked.
namespace enginebench::test::documents {
namespace {

namespace fs = std::filesystem;
using onnx::DataType, onnx::Document, onnx::GraphProto, onnx::NodeProto, onnx::Properties,
    onnx::TensorProto;
using protobuf::field, protobuf::number, protobuf::varint;
using testing::ElementsAre;
using Names = std::vector<std::string>;

std::string model(const std::string& graph, const std::string& functions = "") {
  return field(7, graph) + field(8, field(1, "ai.onnx") + number(2, 18)) + functions;
}

std::string each(int tag, const Names& values) {
  std::string bytes;
  for (const std::string& value : values) bytes += field(tag, value);
  return bytes;
}

std::string node(const std::string& op_type, const Names& inputs, const Names& outputs,
                 const Names& attributes = {}) {
  return each(1, inputs) + each(2, outputs) + field(4, op_type) + each(5, attributes);
}

std::string input(const std::string& name) { return field(11, field(1, name)); }

std::string function(const std::string& name, const Names& nodes, const std::string& more = "") {
  return field(
      25, field(1, name) + each(4, {"in", "optional"}) + field(5, "out") + each(7, nodes) + more);
}

std::string initializer(DataType type, const Shape& shape, const std::string& values) {
  std::string bytes = field(8, "w") + number(2, static_cast<int>(type));
  for (const int64_t size : shape) bytes += number(1, size);
  return field(5, bytes + values);
}

std::string external_model(const Properties& place) {
  std::string values = number(14, 1);
  for (const auto& [key, value] : place) values += field(13, field(1, key) + field(2, value));
  return model(initializer(DataType::f32, {2}, values));
}

Document parse(const std::string& bytes) { return onnx::parse_document(bytes, "m.onnx"); }

auto parsing(const std::string& bytes) {
  return [bytes] { parse(bytes); };
}

TEST(OnnxDocument, ComesBackAsItWasWritten) {
  OnnxBuilder branch;
  branch.output(branch.node("Add", {"x", branch.weights("inner", {2})}), "sum");
  OnnxBuilder net(21);
  const std::string x = net.input("x", {OnnxBuilder::kFree, 2}, DataType::f16);
  net.output(net.node("Any", {x, "", net.weights("w", {2, 3}), net.integer(INT64_MAX - 1)},
                      {{"f", 0.5F},
                       {"i", int64_t{-3}},
                       {"s", "text"},
                       {"fs", std::vector{1.F, 2.F}},
                       {"is", std::vector<int64_t>{}},
                       {"g", std::make_shared<GraphProto>(branch.document().graph)}}),
             "y");
  net.document().graph.nodes.back().domain = "com.example";
  net.document().metadata = {{"key", "value"}};
  net.document().graph.initializer_metadata = {{"w", {{"origin", "layer.weight"}}}};

  const std::string bytes = serialize(net.document());
  const Document read = parse(bytes);
  EXPECT_EQ(serialize(read), bytes);
  EXPECT_EQ(read.opset, 21);
  EXPECT_EQ(read.metadata.at("key"), "value");
  EXPECT_EQ(read.graph.initializer_metadata.at("w").at("origin"), "layer.weight");
  EXPECT_EQ(read.graph.inputs.at(0).shape->at(0).name, "batch");
  EXPECT_EQ(read.graph.initializers.at(0).floats(), net.document().graph.initializers[0].floats());
  EXPECT_THAT(std::get<TensorProto>(read.graph.nodes.at(0).attributes.at("value")).integers(),
              ElementsAre(INT64_MAX - 1));
  EXPECT_EQ(std::get<int64_t>(read.graph.nodes.at(1).attributes.at("i")), -3);
}

TEST(OnnxDocument, ReadsValuesFromEveryField) {
  const auto values = [](DataType type, const std::string& fields) {
    return parse(model(initializer(type, {2}, fields))).graph.initializers.at(0).doubles();
  };
  const auto one_float = [](float value) { return varint(8 * 4 + 5) + bytes_of<float>({value}); };
  const auto one_double = [](double value) {
    return varint(8 * 10 + 1) + bytes_of<double>({value});
  };
  const auto expected = ElementsAre(-2, 3);
  EXPECT_THAT(values(DataType::f32, field(4, bytes_of<float>({-2, 3}))), expected);
  EXPECT_THAT(values(DataType::f32, one_float(-2) + one_float(3)), expected);
  EXPECT_THAT(values(DataType::f64, one_double(-2) + field(10, bytes_of<double>({3}))), expected);
  EXPECT_THAT(values(DataType::i8, field(5, varint(-2) + varint(3))), expected);
  EXPECT_THAT(values(DataType::i64, number(7, -2) + number(7, 3)), expected);
  EXPECT_THAT(values(DataType::f16, number(5, 0xC000) + number(5, 0x4200)), expected);
  EXPECT_THAT(values(DataType::bf16, field(9, bytes_of<uint16_t>({0xC000, 0x4040}))), expected);
  EXPECT_THAT(values(DataType::u32, number(11, UINT32_MAX) + number(11, 3)),
              ElementsAre(UINT32_MAX, 3));
  EXPECT_THAT(values(DataType::boolean, number(5, 1) + number(5, 0)), ElementsAre(1, 0));
  EXPECT_THAT([&] { values(DataType::string, each(6, {"a", "b"})); }, fails_with("holds string"));
}

TEST(OnnxDocument, InlinesFunctionsWithTheirAttributes) {
  const auto refers = [](const std::string& name, const std::string& to) {
    return field(1, name) + field(21, to) + number(20, 2);
  };
  const auto whole = [](const std::string& name, int value) {
    return field(1, name) + number(3, value) + number(20, 2);
  };
  const std::string functions =
      function("Inner",
               {node("Relu", {"in", "optional"}, {"t"}),
                node("Softmax", {"t"}, {"out"}, {refers("axis", "a"), refers("gone", "b")})},
               field(11, whole("a", 7))) +
      function("Outer", {node("Inner", {"in"}, {"t"}, {refers("a", "given")}),
                         node("Inner", {"t"}, {"out"})});
  const std::vector<NodeProto> nodes =
      parse(
          model(input("x") + field(1, node("Outer", {"x"}, {"y"}, {whole("given", 5)})), functions))
          .graph.nodes;
  ASSERT_EQ(nodes.size(), 4);
  EXPECT_THAT(nodes[0].inputs, ElementsAre("x", ""));
  for (int i = 1; i < 4; ++i) EXPECT_EQ(nodes[i].inputs[0], nodes[i - 1].outputs[0]);
  EXPECT_THAT(nodes[3].outputs, ElementsAre("y"));
  EXPECT_EQ(nodes[1].attributes.size(), 1);
  EXPECT_EQ(std::get<int64_t>(nodes[1].attributes.at("axis")), 5);
  EXPECT_EQ(std::get<int64_t>(nodes[3].attributes.at("axis")), 7);
}

TEST(OnnxDocument, RefusesFunctionsThatNeverEnd) {
  const std::string graph = input("x") + field(1, node("F0", {"x"}, {"y"}));
  EXPECT_THAT(parsing(model(graph, function("F0", {node("F1", {"in"}, {"out"})}) +
                                       function("F1", {node("F0", {"in"}, {"out"})}))),
              fails_with("'F0' calls itself"));
  std::string doubling;
  for (int i = 0; i < 30; ++i) {
    const std::string next = fmt::format("F{}", i + 1);
    doubling += function(fmt::format("F{}", i), {node(next, {}, {}), node(next, {}, {})});
  }
  EXPECT_THAT(parsing(model(graph, doubling)), fails_with("more than 200000 nodes"));
  const std::string heavy = function("F30", {}, field(8, std::string(1 << 20, ' ')));
  EXPECT_THAT(parsing(model(graph, doubling + heavy)), fails_with("more than 256 MiB"));
}

TEST(OnnxDocument, SortsNodesByWhatTheyAndTheirSubgraphsRead) {
  const std::string branch =
      field(1, "then_branch") + number(20, 5) + field(6, field(12, field(1, "b")));
  const Document read =
      parse(model(input("x") + each(1, {node("If", {"x"}, {"c"}, {branch}),
                                        node("Exp", {"a"}, {"b"}), node("Abs", {"x"}, {"a"})})));
  Names order;
  for (const NodeProto& sorted : read.graph.nodes) order.push_back(sorted.op_type);
  EXPECT_THAT(order, ElementsAre("Abs", "Exp", "If"));
}

TEST(OnnxDocument, RefusesDamageAndNamesIt) {
  std::string nested;
  for (int depth = 0; depth < 40; ++depth)
    nested = field(1, node("If", {}, {}, {number(20, 5) + field(6, nested)}));
  const std::string two_floats = field(9, bytes_of<float>({1, 2}));
  const std::string pair = initializer(DataType::f32, {2}, two_floats);
  for (const auto& [graph, message] : std::map<std::string, std::string>{
           {nested, "nest more than 32 deep"},
           {pair + pair, "two of its values have the name 'w'"},
           {pair + each(12, {field(1, "w"), field(1, "w")}), "two of its outputs"},
           {field(1, node("Abs", {"a\n\xff"}, {"b"})), R"(nothing makes its value 'a\x0a\xff')"},
           {each(1, {node("Abs", {"a"}, {"b"}), node("Abs", {"b"}, {"a"})}), "form a cycle"},
           {input(std::string(20000, 'x')), "a name of more than 16384 bytes"},
           {initializer(DataType::f32, {3}, two_floats),
            "8 bytes, which do not make [3] of float32"},
           {initializer(DataType::i64, {1}, ""), "has 0 bytes"},
           {initializer(DataType::f32, {-1, -2}, two_floats), "impossible shape"},
           {initializer(DataType::f32, {0, INT64_MAX, 2}, ""), "impossible shape"},
           {initializer(DataType::f32, Shape(17, 1), ""), "more than 16 axes"},
           {field(15, ""), "sparse initializers"}}) {
    EXPECT_THAT(parsing(model(graph)), fails_with(message));
  }
  const std::string whole = model(pair);
  for (size_t size = 1; size < whole.size(); ++size)
    EXPECT_THAT(parsing(whole.substr(0, size)), fails_with("is cut off")) << size;
}

TEST(OnnxDocument, RecognisesOtherFiles) {
  for (const auto& [content, message] : std::map<std::string, std::string>{
           {"", "is empty"},
           {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
           {"\n<!DOCTYPE html>", "a web page"},
           {"PK\x03\x04", "torch.onnx.export"},
           {bytes_of<int32_t>({20}) + "ORTM", "ONNX Runtime's own format"},
           {bytes_of<int64_t>({2000}) + "{\"a\"", "a safetensors file"}}) {
    EXPECT_THAT(parsing(content), fails_with(message));
  }
  const TemporaryFolder folder;
  fs::resize_file(folder.write("m.onnx", ""), onnx::kMostFileBytes + 1);
  EXPECT_THAT([&] { onnx::read_document(folder.path("m.onnx")); }, fails_with("2 GiB"));
}

TEST(OnnxDocument, ReadsWeightsOnlyWhenAsked) {
  constexpr int64_t kBytes = 500'000'000;
  const auto start = [](int tag, const std::string& head) {
    return varint(8 * tag + 2) + varint(std::ssize(head) + kBytes) + head;
  };
  const std::string head =
      field(8, number(2, 18)) +
      start(7, start(5, field(8, "w") + number(2, 1) + number(1, kBytes / 4) + start(9, "")));
  const TemporaryFolder folder;
  const std::string path = folder.write("m.onnx", head);
  fs::resize_file(path, head.size() + kBytes);
  const int64_t before = peak_memory();
  EXPECT_EQ(onnx::read_document(path).graph.initializers.at(0).byte_count(), kBytes);
  EXPECT_LT(peak_memory() - before, kBytes / 10);
}

class OnnxExternalData : public testing::Test {
 protected:
  OnnxExternalData() {
    fs::create_directory(folder.path("model"));
    folder.write("model/data", bytes_of<float>({1, 2, 3}));
    folder.write("other", bytes_of<float>({4, 5}));
  }

  Document read(const Properties& place) const {
    return onnx::read_document(folder.write("model/m.onnx", external_model(place)));
  }

  TemporaryFolder folder;
};

TEST_F(OnnxExternalData, IsReadEvenAfterItsFileIsGone) {
  const Document document = read({{"location", "data"}, {"offset", "4"}, {"length", "8"}});
  EXPECT_THAT(document.external_files, ElementsAre(folder.path("model/data")));
  fs::remove(folder.path("model/data"));
  EXPECT_THAT(document.graph.initializers.at(0).floats(), ElementsAre(2, 3));
}

TEST_F(OnnxExternalData, MustBeWholeAndInTheModelsFolder) {
  fs::create_symlink("../other", folder.path("model/link"));
  fs::create_symlink("..", folder.path("model/up"));
  for (const auto& [place, message] : std::map<Properties, std::string>{
           {{{"location", "../other"}}, "outside its folder"},
           {{{"location", folder.path("other")}}, "outside its folder"},
           {{{"location", "link"}}, "links to a file outside"},
           {{{"location", "up/other"}}, "links to a file outside"},
           {{{"location", "lost.data"}}, "'lost.data', which is missing; copy"},
           {{{"location", "."}}, "not a regular file"},
           {{{"offset", "0"}}, "names no file"},
           {{{"location", "data"}, {"offset", "8"}}, "too short"},
           {{{"location", "data"}, {"offset", "-4"}}, "no number of bytes"},
           {{{"location", "data"}, {"length", "12"}}, "has 12 bytes"}}) {
    const Properties& where = place;
    EXPECT_THAT([&] { read(where); }, fails_with(message));
  }
}

TEST_F(OnnxExternalData, MayLieInHuggingFacesCache) {
  fs::create_directories(folder.path("snapshots/main"));
  folder.write("model/blob", external_model({{"location", "m.onnx_data"}}));
  fs::create_symlink("../../model/blob", folder.path("snapshots/main/m.onnx"));
  fs::create_symlink("../../model/data", folder.path("snapshots/main/m.onnx_data"));
  EXPECT_THAT(
      onnx::read_document(folder.path("snapshots/main/m.onnx")).graph.initializers.at(0).floats(),
      ElementsAre(1, 2));
}

TEST_F(OnnxExternalData, TakesWhatDoesNotFitInTheModel) {
  OnnxBuilder net;
  for (const char* name : {"a", "b"}) net.weights(name, {300});
  net.weights("small", {2});
  const std::string path = folder.path("m.onnx");
  for (const char* data : {"m.onnx.data", "m.onnx.2.data"}) {
    const int64_t bytes = write_document(net.document(), path, 1000);
    EXPECT_EQ(bytes, fs::file_size(path) + fs::file_size(folder.path(data)));
    EXPECT_EQ(serialize(onnx::read_document(path)), serialize(net.document()));
  }
}

}  // namespace
}  // namespace enginebench::test::documents
