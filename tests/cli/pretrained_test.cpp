#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/support/hub.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Pretrained : public testing::Test {
 protected:
  std::string write_colours() const {
    for (int n = 0; n < 10; ++n) {
      folder.write(fmt::format("photos/blue/{}.png", n),
                   png(plain_image({9 + n, 12}, {10, 20, 200})));
      folder.write(fmt::format("photos/red/{}.png", n),
                   png(plain_image({9 + n, 12}, {200, 20, 10})));
    }
    return "--data_dir=" + folder.path("photos");
  }
  std::string write_tokens(int64_t count,
                           const std::map<std::string, std::vector<int64_t>>& arrays) const {
    std::map<std::string, std::string> files;
    for (const auto& [name, values] : arrays)
      files[name] =
          npy("<i8",
              std::ssize(values) == count ? Shape{count} : Shape{count, std::ssize(values) / count},
              values);
    return "--data_dir=" + folder.write_npz("tokens.npz", files);
  }
  std::string model(const std::string& config) const {
    return "--model=" + write_hub_model(folder, "model", config);
  }
  static nlohmann::json answers(const Words& flags) {
    return run_json(Words{"predict", "--top=2"} + flags).at("answers");
  }

  TemporaryFolder folder;
  std::string saved = folder.path("mine.safetensors");
  std::vector<int64_t> ids = {3, 4, 5, 6, 7, 8, 9, 0, 15, 16, 0, 0};
  std::vector<int64_t> mask = {1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 0, 0};
};

TEST_F(Pretrained, AFolderBringsItsPreprocessingAndClasses) {
  const std::string vit = model(kTinyVit);
  folder.write("model/preprocessor_config.json",
               R"({"size":8,"image_mean":[0.2,0.4,0.6],"image_std":[0.5,0.25,0.1]})");
  std::vector<float> scaled;
  for (int pixel = 0; pixel < 64; ++pixel) scaled.insert(scaled.end(), {1.6F, -0.8F, -2});
  const auto photo =
      run_json({"predict", vit, folder.write("a.png", png(plain_image({20, 31}, {255, 51, 102})))});
  const auto array =
      run_json({"predict", vit, folder.write("a.npy", npy("<f4", {1, 8, 8, 3}, scaled))});
  folder.write("model/preprocessor_config.json",
               R"({"image_processor_type":"ConvNextImageProcessor"})");
  EXPECT_THAT(run({"predict", vit, folder.path("a.png")}).err, HasSubstr("those of ViT and DeiT"));
  EXPECT_EQ(photo.at("classes"), nlohmann::json({"ant", "bee", "cat", "dog"}));
  for (int i = 0; i < 4; ++i)
    EXPECT_NEAR(photo.at("predictions")[0][i], array.at("predictions")[0][i], 1e-6);
}

TEST_F(Pretrained, FineTuningLearnsNewClassesAndExportGivesTheSameModel) {
  const std::string data = write_colours();
  const auto result = run_json({"train", model(kTinyVit), data, "--init_learning_rate=0.02",
                                "--batch_size=4", "--save=" + saved});
  EXPECT_EQ(result.at("optimizer"), "adamw");
  EXPECT_EQ(result.at("schedule").at("cosine"), true);
  EXPECT_EQ(result.at("epochs").back().at("val_accuracy"), 1);

  const Words exporting{"export", "--checkpoint=" + saved, "--output=" + folder.path("out")};
  EXPECT_THAT(run(exporting).out, HasSubstr("ViTForImageClassification.from_pretrained"));
  EXPECT_EQ(answers({"--model=" + folder.path("out"), data}),
            answers({"--checkpoint=" + saved, data}));
  EXPECT_EQ(SafetensorsFile(folder.path("out/model.safetensors")).entries().size(),
            SafetensorsFile(folder.path("model/model.safetensors")).entries().size());
  EXPECT_THAT(run(exporting).err, HasSubstr("holds a model already"));
}

TEST_F(Pretrained, FrozenLayersKeepTheirWeightsAndStatistics) {
  const std::string timm = model(
      R"({"architecture":"mobilenetv3_small_050","num_classes":5,"pretrained_cfg":{"input_size":[3,32,32]}})");
  const Words train{"train", timm, write_colours(), "--epochs=1"};
  run_json(train + Words{"--freeze=conv_stem,bn1", "--freeze=blocks.[0-3]", "--save=" + saved});
  const SafetensorsFile before(folder.path("model/model.safetensors"));
  const SafetensorsFile after(saved);
  for (const char* name : {"conv_stem.weight", "bn1.running_mean", "blocks.3.0.bn2.running_var"})
    EXPECT_EQ(after.read(name), before.read(name)) << name;
  for (const char* name : {"conv_head.weight", "blocks.4.0.bn2.running_var"})
    EXPECT_NE(after.read(name), before.read(name)) << name;
  EXPECT_EQ(run_json(train + Words{"--freeze=backbone"}).at("init_learning_rate"), 0.01);
  EXPECT_THAT(run(train + Words{"--freeze=layer1"}).err, HasSubstr("matches no tensor"));
  EXPECT_THAT(run(train + Words{"--save=" + folder.path("model/model.safetensors")}).err,
              HasSubstr("part of the --model"));
}

TEST_F(Pretrained, AModelOfImageNetAnswersWithItsNamesAndIsNotScoredOnOtherClasses) {
  const std::string timm = model(
      R"({"architecture":"mobilenetv3_small_050","pretrained_cfg":{"input_size":[3,32,32]}})");
  const std::string data = write_colours();
  const auto classes = run_json({"predict", timm, data}).at("classes");
  EXPECT_EQ(classes.at(0), "tench");
  EXPECT_EQ(classes.at(281), "tabby");
  EXPECT_THAT(run({"eval", timm, data}).err, HasSubstr("1000 classes without names"));
}

TEST_F(Pretrained, AHeadIsKeptForLabelsThatLackOnlyItsLastClass) {
  const auto train_on = [&](int64_t last) {
    const std::string data =
        folder.write_npz("images.npz", {{"x", npy("<f4", {2, 8, 8, 3}, std::vector<float>(384))},
                                        {"y", npy("<i8", {2}, std::vector<int64_t>{0, last})}});
    return run({"train", model(kTinyVit), "--data_dir=" + data, "--epochs=1"}).err;
  };
  EXPECT_THAT(train_on(1), HasSubstr("the last layer is new"));
  EXPECT_THAT(train_on(2), testing::Not(HasSubstr("the last layer is new")));
}

TEST_F(Pretrained, OlderNamesOfTensorsGiveTheSameAnswers) {
  const std::string old = write_hub_model(folder, "old", kTinyBert, [](std::string name) {
    if (name.ends_with("LayerNorm.weight")) name.replace(name.size() - 6, 6, "gamma");
    if (name.ends_with("LayerNorm.bias")) name.replace(name.size() - 4, 4, "beta");
    return name.starts_with("bert.") ? name.substr(5) : name;
  });
  const std::string data = write_tokens(3, {{"input_ids", ids}, {"attention_mask", mask}});
  const auto expected = answers({model(kTinyBert), data});
  EXPECT_EQ(expected.size(), 9);
  EXPECT_EQ(answers({"--model=" + old, data}), expected);
}

TEST_F(Pretrained, WhatWouldBeAnotherNetworkIsRefused) {
  const Words predict{"predict", model(kTinyBert), write_tokens(3, {{"input_ids", ids}})};
  for (const auto& [key, value, cause] :
       std::vector<std::tuple<std::string, nlohmann::json, std::string>>{
           {"model_type", "roberta", "supports vit, bert and gpt2"},
           {"position_embedding_type", "relative_key", "position_embedding_type"},
           {"hidden_act", "mish", "hidden_act"},
           {"num_hidden_layers", 2, "has no bert.encoder.layer.1"},
           {"num_attention_heads", 3, "a divisor of hidden_size"},
           {"architectures", {"BertForQuestionAnswering"}, "BertForMaskedLM"},
           {"architectures", {"BertForSequenceClassification"}, "fine-tune it first"}}) {
    auto config = nlohmann::json::parse(kTinyBert);
    config[key] = value;
    folder.write("model/config.json", config.dump());
    const Outcome outcome = run(predict);
    EXPECT_EQ(outcome.exit_code, 2) << key;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  auto deeper = nlohmann::json::parse(kTinyBert);
  deeper["num_hidden_layers"] = 2;
  model(deeper.dump());
  folder.write("model/config.json", kTinyBert);
  EXPECT_THAT(run(predict).err, HasSubstr("for another network"));
}

TEST_F(Pretrained, TheLabelsChooseTheHeadOfABert) {
  const std::string bert = model(kTinyBert);
  const auto head_for = [&](const std::vector<int64_t>& labels) {
    run_json({"train", bert, write_tokens(3, {{"input_ids", ids}, {"labels", labels}}),
              "--epochs=1", "--validation_split=0", "--save=" + saved});
    return nlohmann::json::parse(SafetensorsFile(saved).metadata().at("graph")).at("zoo_options");
  };
  EXPECT_EQ(head_for({0, 2, 1}).at("classes"), 3);
  EXPECT_EQ(head_for({0, 1, -100, 0, 1, 1, 0, 3, 0, 0, 0, 0}).at("text_head"), "token_classes");
  EXPECT_EQ(head_for({-100, 14, -100, 6, 7, 8, 9, -100, 15, 16, -100, -100}).at("text_head"),
            "masked_tokens");
  ids[5] = 20;
  EXPECT_THAT(run({"predict", bert, write_tokens(3, {{"input_ids", ids}})}).err,
              AllOf(HasSubstr("example 1"), HasSubstr("from 0 to 19")));
}

TEST_F(Pretrained, TheLossIsTheMeanOverTheNextTokensHoweverTheBatchIsCut) {
  const Words flags{model(kTinyGpt2),
                    write_tokens(3, {{"input_ids", ids}, {"attention_mask", mask}}), "--dropout=0"};
  run_json(flags + Words{"predict", "--output=" + folder.path("all.npy")});
  const Array chances = read_npy(*open_plain_or_gzip(folder.path("all.npy")), MemoryBudget());
  ASSERT_EQ(chances.shape, (Shape{3, 4, 20}));
  double expected = 0;
  for (const int at : {0, 1, 2, 4, 5, 8}) expected -= std::log(chances[at * 20 + ids[at + 1]]) / 6;
  for (const char* batch : {"--batch_size=2", "--batch_size=3"})
    EXPECT_NEAR(run_json(flags + Words{"eval", batch}).at("loss"), expected, 1e-5);

  const Words train = flags + Words{"train", "--epochs=2", "--validation_split=0",
                                    "--optimizer=sgd", "--noshuffle"};
  const auto alone = run_json(train + Words{"--batch_size=4"}).at("epochs");
  const auto shared =
      run_json(train + Words{"--batch_size=2", "--num_gpus=2", "--device=cpu"}).at("epochs");
  EXPECT_NEAR(alone[0].at("loss"), expected, 1e-5);
  for (const int epoch : {0, 1})
    EXPECT_NEAR(shared[epoch].at("loss"), alone[epoch].at("loss"), 1e-5);
}

TEST_F(Pretrained, Gpt2IsSavedAsItCameAndResumesExactly) {
  const Words train{"train", model(kTinyGpt2), write_tokens(3, {{"input_ids", ids}}),
                    "--schedule=constant", "--max_gradient_norm=1"};
  const std::string whole = folder.path("whole.safetensors");
  run_json(train + Words{"--epochs=2", "--save=" + whole});
  run_json(train + Words{"--epochs=1", "--save=" + saved});
  run_json(train + Words{"--epochs=2", "--save=" + saved, "--resume"});
  const SafetensorsFile resumed(saved);
  const std::string name = "transformer.h.0.attn.c_attn.weight";
  EXPECT_EQ(resumed.entries().at("optimizer." + name + ".mean").shape, (Shape{16, 48}));
  EXPECT_EQ(resumed.read(name), SafetensorsFile(whole).read(name));
  EXPECT_THAT(
      resumed.read(name),
      testing::Pointwise(testing::FloatNear(1e-3F),
                         SafetensorsFile(folder.path("model/model.safetensors")).read(name)));
}

TEST_F(Pretrained, ABenchmarkCountsTokensAtAConstantRate) {
  const auto result = run_json({model(kTinyGpt2), "--sequence_length=5", "--num_batches=2"});
  EXPECT_DOUBLE_EQ(result.at("tokens_per_sec"), 5 * result.at("images_per_sec").get<double>());
  EXPECT_FALSE(result.contains("schedule"));
}

}  // namespace
}  // namespace enginebench::test
