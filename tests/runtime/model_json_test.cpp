#include "runtime/formats/model_json.h"

#include <nlohmann/json.hpp>

#include "core/graph/op_traits.h"
#include "models/step_graph.h"
#include "models/zoo/catalog.h"
#include "runtime/formats/recipe_json.h"
#include "runtime/training/checkpoint.h"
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

TEST(ModelJson, ACheckpointWhoseModelCannotRunIsRefusedWithTheCause) {
  const ModelSpec spec = make_model("lenet");
  const TemporaryFolder folder;
  const std::vector<std::tuple<std::string, Json, std::string>> damages = {
      {"/graph/nodes/0/op", "attention", "attention"},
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
