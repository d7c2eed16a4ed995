// The layers and settings of today's models, through the library.
#include <gmock/gmock.h>

#include "enginebench/enginebench.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/errors.h"
#include "tests/support/hub.h"

namespace enginebench::test {
namespace {

TEST(LibraryLayers, ATransformerLearnsToLookBack) {
  Network net = Network::of_tokens("copier", 2);
  const Network::Value x = net.layer_norm("norm", net.embedding("words", net.input(), 4, 8));
  const Network::Value seen = net.attention(net.linear("q", x, 8), net.linear("k", x, 8),
                                            net.linear("v", x, 8), {.heads = 2, .causal = true});
  net.classify(net.linear("logits", net.concat({x, net.drop_path(seen, 0.05F)}), 2));
  // The second token's label is the first token.
  const std::vector<int32_t> ids{0, 2, 1, 2, 0, 3, 1, 3};
  const std::vector<float> labels{-100, 0, -100, 1, -100, 0, -100, 1};
  const Dataset data(net, ids, labels);
  Trainer trainer(net, {.device = "cpu",
                        .optimizer = "adamw",
                        .init_learning_rate = 0.05,
                        .max_gradient_norm = 1,
                        .label_smoothing = 0.2F,
                        .cosine_epochs = 100});
  while (trainer.epochs_done() < 100) trainer.train_epoch(data);
  EXPECT_EQ(trainer.evaluate(data).accuracy, 1);
  const std::vector<float> chances = trainer.predict(data);
  EXPECT_NEAR(chances[2], 0.9, 0.05);
  // The rate has come down to 0.
  trainer.train_epoch(data);
  EXPECT_EQ(trainer.predict(data), chances);
}

TEST(LibraryLayers, ShapesFollowTheSettings) {
  Network net("shapes", {9, 9, 4});
  const Network::Value x =
      net.conv2d("wide", net.input(), 8, {.size = 3, .groups = 4, .dilation = 2});
  EXPECT_THAT(net.shape(x), testing::ElementsAre(5, 5, 8));
  EXPECT_THAT(net.shape(net.conv2d("same", x, 8,
                                   {.size = 3, .padding = Network::Padding::same, .dilation = 2})),
              testing::ElementsAre(5, 5, 8));
  const Network::Value rows = net.reshape(x, {25, 8});
  EXPECT_THAT(net.shape(net.matmul(net.transpose(rows, {1, 0}), rows)), testing::ElementsAre(8, 8));
  EXPECT_THAT([&] { net.reshape(x, {5, 8}); }, fails_with("cannot become"));
}

TEST(LibraryLayers, APretrainedNetworkTakesNewClasses) {
  const TemporaryFolder folder;
  const std::string path = write_hub_model(folder, "vit", kTinyVit);
  EXPECT_EQ(Predictor(path, {.device = "cpu"}).network().class_names().size(), 4);
  Network net = Network::load(path);
  net.replace_classes({"yes", "no"});
  Trainer trainer(net, {.device = "cpu"});
  trainer.load_weights(path);
  trainer.save(folder.path("mine"));
  const SafetensorsFile saved(folder.path("mine"));
  EXPECT_EQ(saved.entries().at("classifier.weight").shape, (Shape{2, 16}));
  EXPECT_EQ(saved.read("vit.embeddings.cls_token"),
            SafetensorsFile(path + "/model.safetensors").read("vit.embeddings.cls_token"));
}

}  // namespace
}  // namespace enginebench::test
