#include "runtime/training/checkpoint.h"

#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "models/zoo/catalog.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace enginebench::test {
namespace {

class Checkpoints : public testing::Test {
 protected:
  static Session open(const Backend& backend, ModelSpec spec, uint64_t seed = 1) {
    spec.recipe.seed = seed;
    const auto kinds = [](int64_t /*batch*/) { return std::vector{StepKind{Mode::train, 1}}; };
    return {backend, spec, {kinds}};
  }
  static std::vector<float> read(const Session& session, const std::string& name) {
    return session.read(*std::ranges::find(session.variables(), name, &Variable::name));
  }
  static ReadVariable all(float value) {
    return
        [value](const Variable& variable) { return std::vector(variable.type.elements(), value); };
  }
  std::string write_raw(const std::string& header, const std::string& data = "") const {
    return folder.write("raw", bytes_of<uint64_t>({header.size()}) + header + data);
  }
  auto loading(const std::string& file) {
    return [this, file] { Checkpoint(file).load_weights(boston); };
  }

  TemporaryFolder folder;
  std::string path = folder.path("model.safetensors");
  std::unique_ptr<Backend> cpu = make_cpu_backend({choose_isa({})});
  Session boston = open(*cpu, make_model("boston_mlp"));
};

TEST_F(Checkpoints, AreTheSameFileFromEveryBackend) {
  const ModelSpec model = make_model("donkey_categorical", {ImageSize{80, 90}, 0.1F, 0.5});
  save_checkpoint(open(*make_reference_backend(), model), path);
  const std::string expected = read_file(path);
  for (const Isa isa : usable_isas()) {
    save_checkpoint(open(*make_cpu_backend({isa}), model), path);
    EXPECT_TRUE(read_file(path) == expected) << name_of(isa);
  }

  const SafetensorsFile file(path);
  EXPECT_EQ(file.metadata().at("format_version"), "2");
  EXPECT_EQ(file.entries().at("conv2d_2.weight").shape, (Shape{32, 24, 5, 5}));
  EXPECT_EQ(file.entries().at("optimizer.angle_out.weight.mean").shape, (Shape{15, 50}));
  const Model stored = Checkpoint(path).spec().value().model;
  EXPECT_EQ(stored.name, "donkey_categorical");
  EXPECT_EQ(stored.zoo_options, model.model.zoo_options);
}

TEST_F(Checkpoints, LoadingSetsTheWeightsAlone) {
  Session other = open(*cpu, boston.spec(), 2);
  other.set_optimizer_state(all(5));
  save_checkpoint(other, path);
  Checkpoint(path).load_weights(boston);
  EXPECT_THAT(Checkpoint(path).unused_tensors(boston.spec().model), testing::IsEmpty());
  EXPECT_EQ(read(boston, "dense_1.weight"), SafetensorsFile(path).read("dense_1.weight"));
  EXPECT_EQ(read(boston, "optimizer.dense_3.bias.mean_square"), std::vector{0.0F});
}

TEST_F(Checkpoints, DivergedWeightsDoNotReplaceAGoodFile) {
  save_checkpoint(boston, path);
  const std::string good = read_file(path);
  boston.set_weights([](const Variable& variable) {
    return all(variable.name == "dense_3.bias" ? NAN : 0)(variable);
  });
  EXPECT_THAT([&] { save_checkpoint(boston, path); },
              fails_with("dense_3.bias", ExitCode::diverged));
  EXPECT_TRUE(read_file(path) == good);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Checkpoints, OtherFloatTypesAreConverted) {
  const SafetensorsFile file(write_raw(R"({"a":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]},
                                           "b":{"dtype":"F16","shape":[1],"data_offsets":[2,4]}})",
                                       bytes_of<uint16_t>({0xC020, 0x3E00})));
  EXPECT_EQ(file.read("a"), std::vector{-2.5F});
  EXPECT_EQ(file.read("b"), std::vector{1.5F});
}

TEST_F(Checkpoints, BadFilesAreRefusedWithTheCause) {
  const auto with_weights = [&](const std::string& entry) {
    return loading(write_raw(R"({"dense_1.weight":)" + entry + "}", std::string(3328, '\0')));
  };
  EXPECT_THAT(with_weights(R"({"dtype":"F32","shape":[13,64],"data_offsets":[0,3328]})"),
              fails_with("has shape [13, 64], and boston_mlp needs [64, 13]"));
  EXPECT_THAT(with_weights(R"({"dtype":"F32","shape":[64,13],"data_offsets":[0,3328]})"),
              fails_with("has no dense_1.bias"));
  EXPECT_THAT(with_weights(R"({"dtype":"I32","shape":[64,13],"data_offsets":[0,3328]})"),
              fails_with("has type I32"));
  EXPECT_THAT(with_weights(R"({"dtype":"F32","shape":[64,13],"data_offsets":[0,8]})"),
              fails_with("does not match its shape"));
  EXPECT_THAT(with_weights(R"({"dtype":"F32","shape":[64,13],"data_offsets":[-8,3320]})"),
              fails_with("damaged"));
  EXPECT_THAT(with_weights(std::string(100000, '[') + std::string(100000, ']')),
              fails_with("levels of nesting"));
  EXPECT_THAT(
      loading(write_raw(R"({"__metadata__":{"format":"enginebench","format_version":"3"}})")),
      fails_with("upgrade"));
  EXPECT_THAT(loading(folder.write("pickle", "PK\3\4 a PyTorch file")),
              fails_with("not a safetensors"));

  save_checkpoint(boston, path);
  const std::string whole = read_file(path);
  for (const size_t size : {size_t{100}, whole.size() - 1}) {
    EXPECT_THAT(loading(folder.write("cut", whole.substr(0, size))), fails_with("cut off"));
  }
}

}  // namespace
}  // namespace enginebench::test
