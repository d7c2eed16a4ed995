#include <cstring>

#include "core/graph/layers.h"
#include "runtime/training/run.h"
#include "tests/fuzz/parsers.h"

namespace enginebench::test {
namespace {

// So small that its checkpoint is nearly all header.
ModelSpec tiny_model() {
  ModelSpec spec{{"tiny"}, {.objectives = {{{op::LossKind::squared_error}}}, .batch_size = 2}};
  Graph& graph = spec.model.graph;
  Value y = conv2d(graph, "conv", spec.model.add_input("x", {1, 1, 1}), 1, {}, Activation::none);
  y = elementwise(graph, "gelu", "gelu", {batch_norm(graph, "norm", y, {0.9F, 0.1F, false})});
  spec.model.add_output("y", dense(graph, "dense", y, 1, Activation::none));
  spec.recipe.stopping = {.epochs = 2, .keeps_best = true};
  return spec;
}

// Goes on from the file, if it is there.
void train_tiny_model(const std::string& path) {
  const RunOptions options{.model = {.own = tiny_model()},
                           .device = {.kind = DeviceKind::reference},
                           .checkpoint = {.save = path, .resume = true}};
  Run run(options, Run::Purpose::training, [](const std::string&) {});
  const Examples examples{{3, DType::f32, {2, {4, std::vector<std::byte>(12)}}}};
  TrainObserver silent;
  run.prepare_training(examples.size(), examples.size());
  run.train({examples, examples}, silent);
}

// An input of a header, a line end and data gets the right length in front.
void read_checkpoint(const std::string& input, const TemporaryFolder& folder) {
  std::string content = input;
  if (const size_t end = input.find('\n'); input.starts_with('{') && end != std::string::npos)
    content = bytes_of<uint64_t>({end}) + content.erase(end, 1);
  const std::string path = folder.write("checkpoint", content);
  const SafetensorsFile file(path);
  for (const auto& [name, entry] : file.entries()) file.read(name);
  const std::optional<ModelSpec> spec = Checkpoint(path).spec();
  if (!spec) return;
  build_step(*spec, {Mode::train, spec->recipe.batch_size});
  const InferenceGraph folded(build_step(*spec, {Mode::predict, 1}).graph);
  if (spec->model.name == "tiny") train_tiny_model(path);
}

std::vector<std::string> checkpoint_examples() {
  const TemporaryFolder folder;
  train_tiny_model(folder.path("checkpoint"));
  const std::string file = read_file(folder.path("checkpoint"));
  uint64_t header_bytes = 0;
  std::memcpy(&header_bytes, file.data(), sizeof header_bytes);
  return {
      file, file.substr(sizeof header_bytes).insert(header_bytes, "\n"),
      R"({"__metadata__":{"format":"enginebench","format_version":"1","model":"donkey_categorical","settings":)"
      R"("{\"batch_size\":2,\"image_size\":[77,80],\"dropout\":0.2,\"throttle_range\":0.8,\"crop\":[1,2,3,4],\"centred_pixels\":false}"},)"
      R"("a":{"dtype":"BF16","shape":[1,2],"data_offsets":[0,4]},"b":{"dtype":"F16","shape":[],"data_offsets":[4,6]}})"
      "\n123456"};
}

}  // namespace

Parser checkpoint_parser() { return {"safetensors", read_checkpoint, checkpoint_examples}; }

}  // namespace enginebench::test
