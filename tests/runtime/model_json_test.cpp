#include "runtime/formats/model_json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/graph/op_traits.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/pilot_export.h"
#include "runtime/training/run.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace enginebench::test {
namespace {

// A line for each node of a training step, which tells more than the model's own JSON.
std::vector<std::string> outline(const ModelSpec& spec) {
  const Graph graph = build_step(spec, {Mode::train, 3}).graph;
  std::vector<std::string> lines;
  for (const Node& node : graph.nodes()) {
    lines.push_back(node.name + ' ' + describe(node.op));
    for (const Value input : node.inputs) lines.back() += to_string(graph.shape(input));
  }
  return lines;
}

TEST(ModelJson, CarriesEveryModelAndRecipeOfTheZoo) {
  for (const std::string_view name : model_names()) {
    const ModelSpec spec = make_model(name);
    const Json model = Json::parse(model_to_json(spec.model).dump());
    const Json recipe = Json::parse(recipe_to_json(spec.recipe).dump());
    const ModelSpec loaded{model_from_json(model), recipe_from_json(recipe)};
    EXPECT_EQ(model_to_json(loaded.model), model) << name;
    EXPECT_EQ(recipe_to_json(loaded.recipe), recipe) << name;
    EXPECT_EQ(outline(loaded), outline(spec)) << name;
  }
}

TEST(ModelJson, CarriesWhatImportedModelsAreMadeOf) {
  Model model{"imported"};
  Graph& graph = model.graph;
  const Value ids = model.add_input("ids", {2, 2, 3}, DType::i32);
  Value x = graph.apply("float", op::ToFloat{}, {ids});
  x = graph.apply("float", op::ToFloat{}, {graph.apply("whole", op::ToInteger{}, {x})});
  x = graph.apply("resize", op::Gather{1, 2, {0, -1, 0, 1}, {1, 0, 0.25F, 0.75F}}, {x});
  const Value weights = graph.apply("up", op::Reorder{Role::weights},
                                    {graph.add_variable({"up.weight", {{3, 5, 2, 2}}})});
  x = graph.apply("up", op::ConvGradInput{{{2, 2}, {2, 2}}, {1, 4, 5, 5}}, {x, weights});
  model.add_output("y", graph.apply("mask", op::Elementwise{"shift", -INFINITY}, {x}));

  Json json = Json::parse(model_to_json(model).dump());
  const Model loaded = model_from_json(json);
  EXPECT_EQ(model_to_json(loaded), json);
  EXPECT_EQ(std::get<op::Elementwise>(loaded.graph.nodes().back().op).constant, -INFINITY);
  Graph step;
  EXPECT_EQ(step.shape(instantiate(loaded, step, add_inputs(loaded, step, 7), true)[0]),
            (Shape{7, 4, 5, 5}));

  json.at(Json::json_pointer("/nodes/3/attributes/indices/0")) = 2;
  EXPECT_THAT([&] { model_from_json(json); }, fails_with("within its axis"));
}

TEST(ModelJson, ABatchNormThatWouldGiveNoNumbersIsRefused) {
  const Json model = model_to_json(make_model("resnet50").model);
  for (const auto& [place, value] : std::map<std::string, Json>{
           {"/nodes/1/attributes/epsilon", 0},
           {"/nodes/1/attributes/decay", 50},
           {"/nodes/1/inputs/2", model.at("nodes").at(1).at("inputs").at(1)}}) {
    Json damaged = model;
    damaged.at(Json::json_pointer(place)) = value;
    EXPECT_THAT([&] { model_from_json(damaged); }, fails_with("batch_norm needs")) << place;
  }
}

TEST(ModelJson, AnEditedPilotIsNotExportedAsAnother) {
  const TemporaryFolder folder;
  const ModelSpec spec = make_model("donkey_linear");
  const Json constant = {
      {"name", "k"}, {"op", "constant"}, {"inputs", Json::array()}, {"attributes", Json::object()}};
  const Json model = model_to_json(spec.model);
  for (const auto& [place, value] : std::map<std::string, Json>{
           {"/nodes/-", constant},
           {"/nodes/0/attributes/height/pad_before", 1},
           {"/nodes/3/inputs/0", model.at("nodes").at(2).at("inputs").at(0)}}) {
    Json edited = model;
    edited[Json::json_pointer(place)] = value;
    enginebench::Run run({.model = {.own = ModelSpec{model_from_json(edited), spec.recipe}},
                          .device = {.kind = DeviceKind::reference}},
                         enginebench::Run::Purpose::inference, [](const std::string& /*note*/) {});
    run.prepare_inference(Mode::predict, {1});
    EXPECT_THAT([&] { export_pilot(run.session(), folder.path("pilot.tflite"), {}); },
                fails_with("no counterpart"))
        << place;
  }
}

TEST(ModelJson, ACheckpointWhoseModelCannotRunIsRefusedWithTheCause) {
  const ModelSpec spec = make_model("lenet");
  const TemporaryFolder folder;
  const std::vector<std::tuple<std::string, Json, std::string>> damages = {
      {"/graph/nodes/0/op", "wavelet", "wavelet"},
      {"/graph/nodes/0/op", "update", "update"},
      {"/graph/nodes/0/inputs/0", 1000, "before that is made"},
      {"/graph/nodes/0/inputs/0", -1, "damaged"},
      {"/graph/nodes/0/attributes/height/stride", 0, "conv"},
      {"/graph/nodes/0/attributes/height/pad_before", 5000, "conv"},
      {"/graph/nodes/0/attributes/height/size", INT64_MAX, "out of range"},
      {"/graph/variables/0/shape/1", 4, "conv"},
      {"/graph/variables/0/shape/0", INT64_C(1) << 40U, "too large"},
      {"/graph/variables/0/name", "optimizer.x", "cannot be a name"},
      {"/graph/outputs", Json::array(), "output"},
      {"/graph/inputs/0/shape", "wide", "damaged"},
      {"/recipe/objectives", Json::array(), "output"},
      {"/recipe/objectives/0/weight", -1, "weight above 0"},
      {"/recipe/batch_size", 0, "batch"}};
  for (const auto& [place, value, cause] : damages) {
    Json parts = {{"graph", model_to_json(spec.model)}, {"recipe", recipe_to_json(spec.recipe)}};
    parts.at(Json::json_pointer(place)) = value;
    const std::string header = Json{{"__metadata__",
                                     {{"format", "enginebench"},
                                      {"format_version", "2"},
                                      {"model", "lenet"},
                                      {"graph", parts["graph"].dump()},
                                      {"recipe", parts["recipe"].dump()}}}}
                                   .dump();
    const std::string path = folder.write("model", bytes_of<uint64_t>({header.size()}) + header);
    EXPECT_THAT([&] { Checkpoint(path).spec(); }, fails_with(cause)) << place;
  }
}

}  // namespace
}  // namespace enginebench::test
