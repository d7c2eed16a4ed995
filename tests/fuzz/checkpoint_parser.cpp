#include <cstring>

#include "backends/reference/reference_backend.h"
#include "core/graph/layers.h"
#include "models/zoo/catalog.h"
#include "runtime/training/checkpoint.h"
#include "runtime/training/train.h"
#include "tests/fuzz/parsers.h"

namespace enginebench::test {
namespace {

// So small that its checkpoint is nearly all header.
class TinyTraining final : public TrainObserver {
 public:
  TinyTraining()
      : session_(*backend_, model(),
                 {2, [this](int64_t batch) { return steps_of_training(data_, batch, batch); }, 1,
                  MemoryBudget()}) {}

  void save(const std::string& path) {
    TrainingProgress progress;
    CheckpointWriter writer(path);
    run_training(session_, data_, {}, progress, *this, &writer);
  }

  void resume(const Checkpoint& checkpoint) {
    checkpoint.load_weights(session_);
    stored_slice(checkpoint);
    TrainingProgress progress = resume_training(checkpoint, session_, data_, {});
    run_training(session_, data_, {}, progress, *this);
  }

 private:
  static Model model() {
    Model model = make_model("boston_mlp");
    model.input_shape = {1};
    model.layers = [](Graph& graph, Value x, bool /*training*/) {
      return std::vector{dense(graph, "dense", x, 1, Activation::none)};
    };
    model.class_names = {"cat"};
    model.stopping = {.epochs = 2, .keeps_best = true};
    return model;
  }

  void progressed(int64_t /*epochs_done*/, int64_t /*examples_done*/) override {}
  void epoch_done(const EpochResult& /*result*/) override {}

  std::unique_ptr<Backend> backend_ = make_reference_backend();
  Examples examples_{{3, DType::f32, {2, {4, std::vector<std::byte>(12)}}}};
  TrainingData data_{examples_, examples_};
  Session session_;
};

// An input of a header, a line end and data gets the right length in front.
void read_checkpoint(const std::string& input, const TemporaryFolder& folder) {
  std::string content = input;
  if (const size_t end = input.find('\n'); input.starts_with('{') && end != std::string::npos)
    content = bytes_of<uint64_t>({end}) + content.erase(end, 1);
  const std::string path = folder.write("checkpoint", content);
  const SafetensorsFile file(path);
  for (const auto& [name, entry] : file.entries()) file.read(name);
  const Checkpoint checkpoint(path);
  if (checkpoint.model_name()) {
    build_step(make_model(*checkpoint.model_name(), checkpoint.model_options()),
               {Mode::predict, checkpoint.batch_size().value_or(1)});
  }
  static TinyTraining training;
  if (checkpoint.model_name() == "boston_mlp") training.resume(checkpoint);
}

std::vector<std::string> checkpoint_examples() {
  const TemporaryFolder folder;
  TinyTraining().save(folder.path("checkpoint"));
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
