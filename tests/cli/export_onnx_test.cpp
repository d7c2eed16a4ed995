#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/onnx/document.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/hub.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

TEST(ExportOnnx, WritesAFoldersModelAndSaysWhatItTakes) {
  const TemporaryFolder folder;
  const std::string model = write_hub_model(folder, "vit", kTinyVit);
  const Outcome outcome = run({"export", "--model=" + model, "--output=" + folder.path("m.onnx")});
  for (const char* text : {"images: float32 [batch, 3, 8, 8]", "probabilities: float32 [batch, 4]",
                           "(NCHW)", "Divide bytes by 255", "subtract [0.5, 0.5, 0.5]"})
    EXPECT_THAT(outcome.out, testing::HasSubstr(text)) << outcome.err;

  const onnx::Document document = onnx::read_document(folder.path("m.onnx"));
  EXPECT_EQ(document.metadata.at("classes"), R"(["ant","bee","cat","dog"])");
  const SafetensorsFile weights(model + "/model.safetensors");
  EXPECT_EQ(document.graph.initializers.size(), weights.entries().size());
  for (const onnx::TensorProto& tensor : document.graph.initializers)
    EXPECT_EQ(tensor.floats(), weights.read(tensor.name)) << tensor.name;
}

TEST(ExportOnnx, ItsFileAnswersForAPhotoAsTheModelDid) {
  const TemporaryFolder folder;
  const std::string model = "--model=" + write_hub_model(folder, "vit", kTinyVit);
  run_json({"export", model, "--output=" + folder.path("m.onnx")});
  const Words predicting{"predict", folder.write("photo.png", png(road({20, 30}, 0.3)))};
  const nlohmann::json before = run_json(predicting + Words{model});
  const nlohmann::json after = run_json(predicting + Words{"--model=" + folder.path("m.onnx")});
  EXPECT_EQ(after.at("classes"), before.at("classes"));
  EXPECT_THAT(after.at("predictions").at(0).get<std::vector<float>>(),
              testing::Pointwise(testing::FloatNear(1e-5F),
                                 before.at("predictions").at(0).get<std::vector<float>>()));
}

TEST(ExportOnnx, KeepsAnotherFileThatItReplaces) {
  const TemporaryFolder folder;
  const Words exporting{"export", "--model=" + write_hub_model(folder, "gpt2", kTinyGpt2),
                        "--sequence_length=5", "--output=" + folder.write("m.onnx", "earlier")};
  EXPECT_THAT(run(exporting).out, testing::HasSubstr("input_ids: int64 [batch, 5]"));
  EXPECT_EQ(read_file(folder.path("m.old-1.onnx")), "earlier");
  EXPECT_EQ(run_json(exporting).at("bytes"), std::filesystem::file_size(folder.path("m.onnx")));
  EXPECT_FALSE(std::filesystem::exists(folder.path("m.old-2.onnx")));
}

}  // namespace
}  // namespace enginebench::test
