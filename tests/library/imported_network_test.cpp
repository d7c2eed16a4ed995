// A network from an ONNX file brings its weights.
#include <gmock/gmock.h>

#include "enginebench/enginebench.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/onnx_models.h"

namespace enginebench::test {
namespace {

TEST(ImportedNetwork, PredictsFromNamedInputsAndNeedsALossToTrain) {
  const TemporaryFolder folder;
  OnnxBuilder builder = onnx_token_features();
  const std::vector<float> words = builder.document().graph.initializers[0].floats();
  const Network net = Network::from_onnx(builder.save(folder.path("net.onnx")),
                                         {.input_shapes = {{"input_ids", {2}}}});
  EXPECT_EQ(net.inputs().at(1).name, "input_ids");
  EXPECT_EQ(net.outputs().at(0).shape, (std::vector<int64_t>{2, 6}));

  const std::vector<int64_t> ids{1, 2};
  const std::vector<int32_t> mask{1, 0};
  const Dataset data = Dataset::of_inputs(net, {{"input_ids", ids}, {"attention_mask", mask}});
  std::vector<float> expected(words.begin() + 6, words.begin() + 12);
  expected.resize(12);
  EXPECT_EQ(Predictor(net, {.device = "cpu"}).predict(data), expected);
  EXPECT_THAT([&] { Trainer{net}; }, fails_with("OnnxOptions::loss"));
  EXPECT_THAT([&] { Dataset::of_inputs(net, {{"ids", ids}}); }, fails_with("no input called ids"));
}

TEST(ImportedNetwork, IsFineTunedAndExportedWithItsClasses) {
  const TemporaryFolder folder;
  const std::string file = onnx_photo_classifier(2, 5).save(folder.path("net.onnx"));
  Network net = Network::load(file);
  net.replace_classes({"red", "blue"});
  net.freeze("conv");
  std::vector<float> x(24);
  std::fill_n(x.begin(), 4, 1);
  std::fill_n(x.end() - 4, 4, 1);
  const Dataset data(net, x, std::vector<float>{0, 1});
  Trainer trainer(net, {.device = "cpu", .init_learning_rate = 0.1});
  while (trainer.epochs_done() < 30) trainer.train_epoch(data);
  EXPECT_EQ(trainer.evaluate(data).accuracy, 1);

  EXPECT_THAT([&] { trainer.export_onnx(file); }, fails_with("choose another name"));
  trainer.export_onnx(folder.path("tuned.onnx"));
  Predictor predictor(folder.path("tuned.onnx"), {.device = "cpu"});
  EXPECT_THAT(predictor.network().class_names(), testing::ElementsAre("red", "blue"));
  EXPECT_THAT(predictor.predict(data),
              testing::Pointwise(testing::FloatNear(1e-6F), trainer.predict(data)));
}

}  // namespace
}  // namespace enginebench::test
