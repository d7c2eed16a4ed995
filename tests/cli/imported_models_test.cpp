// What lies between an ONNX file and its user: sizes, data, losses, new last layers and answers.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/formats/npz.h"
#include "runtime/formats/safetensors.h"
#include "runtime/training/run.h"
#include "tests/support/images.h"
#include "tests/support/onnx_models.h"
#include "tests/support/program.h"
#include "tools/verify/conformance.h"

namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

class ImportedModel : public testing::Test {
 protected:
  using Arrays = std::map<std::string, std::string>;
  static constexpr int64_t kFree = OnnxBuilder::kFree;

  static std::vector<float> noise(const Shape& shape) {
    std::vector<float> values;
    for (const uint8_t byte : random_bytes(element_count(shape)))
      values.push_back(static_cast<float>(byte) / 128 - 1);
    return values;
  }
  static std::string floats(const Shape& shape) { return npy("<f4", shape, noise(shape)); }
  static std::string below(int64_t bound, const Shape& shape) {
    return npy("|u1", shape, random_bytes(element_count(shape), bound));
  }
  static std::vector<float> values_in(const Array& array) {
    std::vector<float> values(array.size());
    for (int64_t i = 0; i < array.size(); ++i) values[i] = static_cast<float>(array[i]);
    return values;
  }

  std::string model(const OnnxBuilder& net, const std::string& name = "net.onnx") const {
    return "--model=" + net.save(folder.path(name));
  }
  std::string data(const Arrays& arrays) const {
    return "--data_dir=" + folder.write_npz("data.npz", arrays);
  }
  Array predicted(const Words& flags) const {
    run_json(Words{"predict", "--output=" + folder.path("out.npy")} + flags);
    return read_npy(*open_plain_or_gzip(folder.path("out.npy")), MemoryBudget());
  }
  // One step of SGD on all the data.
  nlohmann::json step(const Words& flags) const { return run_json(one_step + flags); }
  static void expect_refusal(const Words& arguments, const std::string& text) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(text));
  }

  TemporaryFolder folder;
  std::string saved = folder.path("saved.safetensors");
  Words one_step = {"train",       "--optimizer=sgd",      "--init_learning_rate=0.5", "--epochs=1",
                    "--noshuffle", "--validation_split=0", "--save=" + saved};
};

TEST_F(ImportedModel, PredictsTheFilesOwnOutputsUnlessALossIsNamed) {
  OnnxBuilder net = onnx_linear(2, 3);
  const std::vector<float> w = net.document().graph.initializers[0].floats();
  const std::vector<float> b = net.document().graph.initializers[1].floats();
  const Words flags{model(net, "Net.ONNX"), data({{"x", npy<float>("<f4", {1, 2}, {2, -1})}})};
  std::vector<float> logits(3);
  for (size_t i = 0; i < 3; ++i) logits[i] = 2 * w[2 * i] - w[2 * i + 1] + b[i];
  EXPECT_THAT(values_in(predicted(flags)), Pointwise(FloatNear(1e-6F), logits));
  EXPECT_THAT(run(Words{"predict", "--top=1"} + flags).out, HasSubstr("largest"));

  const Array chances = predicted(flags + Words{"--loss=cross_entropy"});
  EXPECT_NEAR(chances[0] / chances[1], std::exp(logits[0] - logits[1]), 1e-5);
  EXPECT_NEAR(chances[0] + chances[1] + chances[2], 1, 1e-6);
}

TEST_F(ImportedModel, AppliesNoLastSoftmaxOrSigmoidTwice) {
  struct Case {
    const char* activation;
    int64_t classes;
    const char* loss;
  };
  for (const auto& [activation, classes, loss] :
       {Case{"Softmax", 3, "cross_entropy"}, Case{"LogSoftmax", 3, "cross_entropy"},
        Case{"Softmax, Log", 3, "cross_entropy"}, Case{"Sigmoid", 1, "binary_cross_entropy"}}) {
    const Words flags{data(
        {{"x", floats({2, 3, 4, 5})}, {"y", below(std::max<int64_t>(classes, 2), {2, 4, 5})}})};
    const auto plain = step(flags + Words{model(onnx_segmenter(kFree, classes))});
    const std::vector<float> weights = SafetensorsFile(saved).read("conv.weight");
    const Array chances = predicted(flags + Words{"--checkpoint=" + saved});
    const auto ended = step(flags + Words{model(onnx_segmenter(kFree, classes, activation))});
    EXPECT_EQ(plain.at("loss_function"), loss);
    EXPECT_NEAR(ended["epochs"][0]["loss"], plain["epochs"][0]["loss"], 1e-6);
    EXPECT_THAT(SafetensorsFile(saved).read("conv.weight"), Pointwise(FloatNear(1e-6F), weights));
    EXPECT_THAT(values_in(predicted(flags + Words{"--checkpoint=" + saved})),
                Pointwise(FloatNear(1e-6F), values_in(chances)));
  }
}

TEST_F(ImportedModel, KeepsALogSoftmaxAfterANewLastLayerAndAnExport) {
  const std::string exported = folder.path("out.onnx");
  for (const char* activation : {"LogSoftmax", "Softmax, Log"}) {
    const std::string masks = data({{"x", floats({2, 3, 4, 4})}, {"y", below(3, {2, 4, 4})}});
    step({model(onnx_segmenter(4, 9, activation)), masks, "--freeze=backbone"});
    EXPECT_EQ(SafetensorsFile(saved).entries().at("out.bias").shape, Shape{3});
    EXPECT_THAT(run({"export", "--checkpoint=" + saved, "--output=" + exported}).out,
                HasSubstr("(out.weight, out.bias) now has 3 outputs"));
    EXPECT_EQ(onnx::read_document(exported).graph.nodes.back().op_type, "LogSoftmax");
    EXPECT_EQ(run_json({"models", "--model=" + exported})["models"][0]["last_layer"][0],
              "out.weight");
    EXPECT_THAT(
        values_in(predicted({"--model=" + exported, masks})),
        Pointwise(FloatNear(1e-6F), values_in(predicted({"--checkpoint=" + saved, masks}))));
  }
}

TEST_F(ImportedModel, GivesTheLogSoftmaxOfVeryConfidentLogits) {
  OnnxBuilder net;
  net.output(net.node("LogSoftmax", {net.input("x", {kFree, 300})}), "y");
  std::vector<float> logits(300);
  logits[299] = 5000;
  const Array y = predicted({model(net), data({{"x", npy("<f4", {1, 300}, logits)}})});
  EXPECT_EQ(y[0], -5000);
  EXPECT_NEAR(y[299], 0, 1e-6);
}

TEST_F(ImportedModel, ExportKeepsValuesWithoutAxesAndSaysWhatHasChanged) {
  OnnxBuilder net;
  const std::string x = net.input("x", {kFree});
  net.output(net.node("Mul", {x, net.weights("gain.weight", {1})}), "y");
  net.document().graph.outputs[0].shape = {{onnx::Dimension{}}};
  const std::string file = model(net);
  const std::string exported = folder.path("out.onnx");
  run_json({"export", file, "--output=" + exported});
  const onnx::GraphProto graph = onnx::read_document(exported).graph;
  EXPECT_EQ(graph.inputs[0].shape.value().size(), 1U);
  EXPECT_EQ(graph.outputs[0].shape.value().size(), 1U);
  const std::string numbers = data({{"x", floats({3})}});
  EXPECT_EQ(bytes_of(predicted({"--model=" + exported, numbers}).bytes),
            bytes_of(predicted({file, numbers}).bytes));

  step(
      {model(onnx_token_features()), data({{"input_ids", npy<int64_t>("<i8", {2, 2}, {3, 4, 5, 9})},
                                           {"labels", npy<uint8_t>("|u1", {2}, {0, 2})}})});
  EXPECT_THAT(run({"export", "--checkpoint=" + saved, "--output=" + exported}).out,
              AllOf(HasSubstr("--sequence_length=2 chooses"),
                    HasSubstr("(head.weight, head.bias) is new to the PyTorch module")));
}

TEST_F(ImportedModel, RefusesAnEndingThatPromisesAnotherFormat) {
  const Words flags{model(onnx_linear(2, 1)), data({{"x", floats({2, 2})}, {"y", floats({2})}})};
  expect_refusal(Words{"train", "--save=" + folder.path("trained.onnx")} + flags,
                 "enginebench export");
  step(flags);
  expect_refusal({"predict", "--checkpoint=" + saved, flags[1], "--output=" + folder.path("a.png")},
                 "only .npy, .npz or .csv");
  EXPECT_FALSE(std::filesystem::exists(folder.path("a.png")));
}

TEST_F(ImportedModel, ShowsTheShareAndTheOverlapOfMasks) {
  OnnxBuilder net;
  net.output(net.node("Sigmoid", {net.input("x", {kFree, 1, 2, 2})}), "y");
  const Words flags{model(net), "--loss=binary_cross_entropy",
                    data({{"x", npy<float>("<f4", {1, 1, 2, 2}, {1, 1, 1, -1})},
                          {"y", npy<uint8_t>("|u1", {1, 2, 2}, {1, 0, 0, 0})}})};
  EXPECT_EQ(run_json(Words{"predict", "--top=1"} + flags)["answers"][0]["share_above_half"], 0.75);
  EXPECT_NEAR(run_json(Words{"eval"} + flags).at("iou"), 1.0 / 3, 1e-9);

  OnnxBuilder classes;
  classes.output(classes.node("Softmax", {classes.input("x", {kFree, 2, 2, 2})}), "y");
  const auto score =
      run_json({"eval", model(classes),
                data({{"x", npy<float>("<f4", {1, 2, 2, 2}, {0, 1, 0, 1, 0, 1, 1, 0})},
                      {"y", npy<uint8_t>("|u1", {1, 2, 2}, {1, 1, 0, 0})}})});
  EXPECT_NEAR(score["per_class"][0]["iou"], 0.5, 1e-9);
  EXPECT_NEAR(score.at("iou"), (1.0 / 2 + 2.0 / 3) / 2, 1e-9);
}

TEST_F(ImportedModel, RefusesClassesThatAreSavedAsShadesOfGrey) {
  const Words flags{
      model(onnx_segmenter(2, 3)),
      data({{"x", floats({1, 3, 2, 2})}, {"y", npy<uint8_t>("|u1", {1, 2, 2}, {0, 128, 255, 0})}})};
  expect_refusal(one_step + flags, "number the classes 0, 1, 2");
  step(flags + Words{"--num_classes=129"});
}

TEST_F(ImportedModel, DividesLabelsThatAreImagesBy255) {
  const auto flags_for = [&](const std::string& labels) {
    return Words{"eval", model(onnx_segmenter(2, 1)),
                 data({{"x", floats({1, 3, 2, 2})}, {"y", labels}})};
  };
  const double loss =
      run_json(flags_for(npy<float>("<f4", {1, 2, 2}, {0, 0.2F, 0.8F, 1}))).at("loss");
  const Words flags = flags_for(npy<uint8_t>("|u1", {1, 2, 2}, {0, 51, 204, 255}));
  EXPECT_NEAR(run_json(flags).at("loss"), loss, 1e-6);
  EXPECT_THAT(run(flags).err, HasSubstr("the labels are images of bytes"));
}

TEST_F(ImportedModel, ScalesLargeLabelsUnlessItsLastLayerLooksTrained) {
  const std::string prices = data({{"x", npy<float>("<f4", {4, 1}, {-1, 1, -1, 1})},
                                   {"y", npy<float>("<f4", {4}, {5e4, 7e4, 5e4, 7e4})}});
  step({model(onnx_linear(1, 1)), prices});
  const std::string exported = folder.path("out.onnx");
  EXPECT_THAT(run({"export", "--checkpoint=" + saved, "--output=" + exported}).out,
              HasSubstr("by 10000 and adds 60000"));
  for (const std::string& trained : {"--checkpoint=" + saved, "--model=" + exported})
    EXPECT_NEAR(predicted({trained, prices})[1], 7e4, 0.1);
  EXPECT_LT(run_json({"eval", "--checkpoint=" + saved, "--loss=squared_error", prices}).at("loss"),
            1e-9);

  OnnxBuilder trained = onnx_linear(1, 1);
  trained.document().graph.initializers[0] = onnx::TensorProto::of_floats("fc.weight", {1, 1}, {2});
  EXPECT_THAT(
      run({"train", model(trained), prices, "--epochs=1", "--validation_split=0.5", "--noshuffle"})
          .err,
      AllOf(HasSubstr("warning: the labels have a mean of 60000 and a deviation of 10000"),
            HasSubstr("so scale them to about 1")));
}

TEST_F(ImportedModel, ScoresEachLabelledPixel) {
  std::vector<uint8_t> mask = random_bytes(40, 3);
  mask[7] = mask[33] = 255;
  const Words flags{
      model(onnx_segmenter(kFree, 3)),
      data({{"image", floats({2, 3, 4, 5})}, {"masks", npy("|u1", {2, 1, 4, 5}, mask)}})};
  const Array logits = predicted(flags);
  const Array chances = predicted(flags + Words{"--loss=cross_entropy"});
  ASSERT_EQ(logits.shape, (Shape{2, 3, 4, 5}));
  double loss = 0;
  double right = 0;
  for (int64_t pixel = 0; pixel < 40; ++pixel) {
    if (mask[pixel] == 255) continue;
    const auto at = [&](int64_t label) { return pixel / 20 * 60 + label * 20 + pixel % 20; };
    const double own = logits[at(mask[pixel])];
    const double sum = std::exp(logits[at(0)]) + std::exp(logits[at(1)]) + std::exp(logits[at(2)]);
    EXPECT_NEAR(chances[at(mask[pixel])], std::exp(own) / sum, 1e-6);
    loss += (std::log(sum) - own) / 38;
    right += own == std::max({logits[at(0)], logits[at(1)], logits[at(2)]}) ? 1 : 0;
  }
  const auto score = run_json(Words{"eval", "--batch_size=1"} + flags);
  EXPECT_NEAR(score.at("loss"), loss, 1e-5);
  EXPECT_NEAR(score.at("accuracy"), right / 38, 1e-9);
}

TEST_F(ImportedModel, ChoosesTheLossAndLastLayerByTheLabels) {
  const std::string bits = npy<uint8_t>("|b1", {3, 2}, {1, 1, 0, 0, 0, 1});
  const std::string hot = npy<float>("<f4", {3, 2}, {1, 0, 0, 1, 0, 1});
  struct Case {
    int64_t units;
    std::string labels;
    const char* loss;
    int64_t units_after;
  };
  for (const auto& [units, labels, loss, units_after] :
       {Case{2, bits, "binary_cross_entropy", 2}, Case{2, hot, "cross_entropy", 2},
        Case{1, npy<int64_t>("<i8", {3}, {0, 1, 1}), "binary_cross_entropy", 1},
        Case{1, npy<int64_t>("<i8", {3}, {0, 7, 1}), "squared_error", 1},
        Case{9, npy<int64_t>("<i8", {3}, {0, 2, 1}), "cross_entropy", 3},
        Case{9, npy<int64_t>("<i8", {3}, {0, 7, 1}), "cross_entropy", 9},
        Case{9, floats({3}), "squared_error", 1}, Case{9, floats({3, 5}), "squared_error", 5}}) {
    const auto result =
        step({model(onnx_linear(4, units)), data({{"x", floats({3, 4})}, {"y", labels}})});
    EXPECT_EQ(result.at("loss_function"), loss);
    EXPECT_EQ(SafetensorsFile(saved).entries().at("fc.weight").shape, (Shape{units_after, 4}));
  }
}

TEST_F(ImportedModel, TakesMasksOfBlackAndWhiteAsBinary) {
  std::vector<uint8_t> mask = random_bytes(32, 2);
  const Words flags{"eval", model(onnx_segmenter(4, 1))};
  const auto score_of = [&] {
    return run_json(flags +
                    Words{data({{"x", floats({2, 3, 4, 4})}, {"y", npy("|u1", {2, 4, 4}, mask)}})});
  };
  const auto of_ones = score_of();
  std::ranges::replace(mask, 1, 255);
  EXPECT_EQ(of_ones.at("loss_function"), "binary_cross_entropy");
  EXPECT_EQ(score_of().at("loss"), of_ones.at("loss"));
}

TEST_F(ImportedModel, ItsCheckpointAloneTakesOtherSizesWithItsNewLastLayer) {
  const std::string file = model(onnx_segmenter(kFree, 7, "Softmax"));
  step(
      {file, data({{"x", floats({2, 3, 4, 4})}, {"y", below(2, {2, 4, 4})}}), "--freeze=backbone"});
  const SafetensorsFile checkpoint(saved);
  EXPECT_EQ(checkpoint.read("conv.weight"),
            onnx_segmenter(kFree, 7).document().graph.initializers[0].floats());

  const Words larger{"--checkpoint=" + saved, data({{"x", floats({1, 3, 6, 5})}})};
  const Array with_file = predicted(larger + Words{file});
  std::filesystem::remove(folder.path("net.onnx"));
  const Array alone = predicted(larger);
  EXPECT_EQ(alone.shape, (Shape{1, 2, 6, 5}));
  EXPECT_EQ(bytes_of(alone.bytes), bytes_of(with_file.bytes));
}

TEST_F(ImportedModel, ResumesWithTheSameBitsAndOnlyFromItsOwnFile) {
  const Words train{
      "train", "--schedule=constant", "--batch_size=2", model(onnx_photo_classifier(kFree, 9)),
      data({{"x", floats({6, 3, 4, 4})}, {"y", npy<uint8_t>("|u1", {6}, {0, 1, 2, 0, 1, 2})}})};
  run_json(train + Words{"--epochs=2", "--save=" + folder.path("whole.safetensors")});
  run_json(train + Words{"--epochs=1", "--save=" + saved});
  const Words resume = train + Words{"--epochs=2", "--resume", "--save=" + saved};
  run_json(resume);
  EXPECT_EQ(SafetensorsFile(saved).read("fc.weight"),
            SafetensorsFile(folder.path("whole.safetensors")).read("fc.weight"));
  EXPECT_EQ(predicted({"--checkpoint=" + saved, data({{"x", floats({1, 3, 6, 5})}})}).shape,
            (Shape{1, 3}));
  expect_refusal(resume + Words{"--pixel_mean=0.1"}, "another --loss, --pixel_mean");
  model(onnx_photo_classifier(kFree, 8));
  expect_refusal(resume, "was not trained from");
}

TEST_F(ImportedModel, GetsAHeadOnFeaturesThatIgnoresPadding) {
  const std::string file = model(onnx_token_features());
  const std::string labels = npy<uint8_t>("|u1", {2}, {0, 2});
  const std::string ids = npy<int64_t>("<i8", {2, 2}, {3, 4, 5, 19});
  expect_refusal({"eval", file, data({{"input_ids", ids}, {"labels", labels}})}, "train it first");
  step({file, data({{"input_ids", ids}, {"labels", labels}})});
  const Array plain = predicted({"--checkpoint=" + saved, data({{"input_ids", ids}})});
  const Array padded =
      predicted({"--checkpoint=" + saved,
                 data({{"test_input_ids", npy<int64_t>("<i8", {2, 3}, {3, 4, 9, 5, 19, 9})},
                       {"attention_mask_test", npy<int64_t>("<i8", {2, 3}, {1, 1, 0, 1, 1, 0})}})});
  EXPECT_EQ(plain.shape, (Shape{2, 3}));
  EXPECT_THAT(values_in(padded), Pointwise(FloatNear(1e-6F), values_in(plain)));
  expect_refusal({"predict", file, data({{"input_ids", npy<int64_t>("<i8", {1, 1}, {20})}})},
                 "from 0 to 19");
}

TEST_F(ImportedModel, ACausalLanguageModelLearnsTheNextToken) {
  OnnxBuilder net(23);
  const std::string words = net.weights("words.weight", {5, 4});
  const std::string x =
      net.node("Gather", {words, net.input("input_ids", {kFree, kFree}, onnx::DataType::i64)});
  const std::string mixed = net.node(
      "Attention", {x, x, x},
      {{"is_causal", int64_t{1}}, {"q_num_heads", int64_t{1}}, {"kv_num_heads", int64_t{1}}});
  net.output(net.node("MatMul", {mixed, net.weights("out.weight", {4, 5})}), "logits");
  const std::vector<int64_t> ids{4, 0, 3};
  const Words flags{model(net), data({{"input_ids", npy("<i8", {1, 3}, ids)}})};
  const Array chances = predicted(flags + Words{"--loss=cross_entropy"});
  EXPECT_NEAR(step(flags)["epochs"][0]["loss"],
              -std::log(chances[ids[1]] * chances[5 + ids[2]]) / 2, 1e-5);
}

TEST_F(ImportedModel, HasAConformanceCaseWithItsOwnWeights) {
  const ModelSpec spec =
      choose_model({.onnx = onnx_segmenter(5, 3, "Softmax").save(folder.path("net.onnx"))}, nullptr,
                   CheckpointUse::starting_point);
  EXPECT_TRUE(check_case(model_case(spec, 1, Precision::fp32),
                         *open_device({.kind = DeviceKind::cpu}, {}).backend)
                  .passed());
}

TEST_F(ImportedModel, HasInputsAndOutputsByTheirNames) {
  OnnxBuilder net;
  const std::string signal = net.input("x1", {kFree, 2, kFree});
  const std::string count =
      net.node("Cast", {net.input("x2", {kFree}, onnx::DataType::i64)}, {{"to", int64_t{1}}});
  net.output(net.node("Mul", {signal, net.weights("gain.weight", {2, 1})}), "louder");
  net.output(net.node("Mul", {count, net.weights("other.weight", {1})}), "scaled");
  net.document().graph.outputs[1].shape = {{onnx::Dimension{}}};
  const float other = net.document().graph.initializers[1].floats()[0];
  const std::string file = model(net);
  const Arrays arrays{{"x1", floats({2, 2, 5})},
                      {"x2", npy<int64_t>("<i8", {2}, {-3, 1000})},
                      {"y", floats({2, 2, 5})}};

  run_json({"predict", file, data(arrays), "--output=" + folder.path("out.npz")});
  const NpzFile answers(folder.path("out.npz"));
  EXPECT_EQ(read_npy_shape(*answers.open("louder")), (Shape{2, 2, 5}));
  const Array scaled = read_npy(*answers.open("scaled"), MemoryBudget());
  EXPECT_EQ(scaled.shape, Shape{2});
  EXPECT_THAT(values_in(scaled), Pointwise(FloatNear(1e-4F), {-3 * other, 1000 * other}));

  EXPECT_THAT(run(one_step + Words{file, data(arrays)}).err, HasSubstr("only the first, louder"));
  EXPECT_EQ(SafetensorsFile(saved).read("other.weight")[0], other);
  expect_refusal({"predict", file, data({{"x1", floats({2, 2, 5})}})}, "add an array called x2");
  expect_refusal({"predict", file, data({{"x", floats({2, 2, 5})}})}, "(x1, x2)");
  folder.write("arrays/x1.npy", arrays.at("x1"));
  expect_refusal({"predict", file, folder.path("arrays"),
                  "--output=" + folder.write("arrays/x2.npy", arrays.at("x2"))},
                 "would overwrite");
  expect_refusal({file}, "--input_shape=x1:2xSIZE");
  expect_refusal({file, "--input_shape=2x5"}, "which has x1, x2");
  EXPECT_EQ(run_json({file, "--input_shape=x1:2x7", "--num_batches=1"}).at("input_shapes")[0][1],
            7);
}

TEST_F(ImportedModel, RefusesImagesInTheOtherLayout) {
  for (const int64_t side : {kFree, int64_t{5}})
    expect_refusal({"predict", model(onnx_segmenter(side, 2)), data({{"x", floats({1, 5, 5, 3})}})},
                   "own layout");
}

TEST_F(ImportedModel, ScalesPhotosAsItSays) {
  const std::string photo = folder.write("photo.png", png(plain_image({4, 4}, {255, 0, 51})));
  std::filesystem::create_directories(folder.path("hub/onnx"));
  const std::string file = model(onnx_photo_classifier(4, 2), "hub/onnx/model.onnx");
  const auto expect_scaled = [&](const Words& flags, const std::string& note,
                                 std::array<float, 3> rgb) {
    std::vector<float> planes;
    for (const float value : rgb) planes.insert(planes.end(), 16, value);
    const Array expected =
        predicted({file, "--loss=cross_entropy", data({{"x", npy("<f4", {1, 3, 4, 4}, planes)}})});
    EXPECT_THAT(values_in(predicted(Words{file, photo} + flags)),
                Pointwise(FloatNear(1e-5F), values_in(expected)));
    EXPECT_THAT(run(Words{"predict", file, photo} + flags).err, HasSubstr(note));
  };
  expect_scaled({}, "as for ImageNet", {0.515F / 0.229F, -0.456F / 0.224F, -0.206F / 0.225F});
  folder.write("hub/preprocessor_config.json",
               R"({"image_mean": [0.5, 0.5, 0.5], "image_std": 0.25})");
  folder.write("hub/config.json", R"({"id2label": {"0": "cat", "1": "dog"}})");
  expect_scaled({}, "preprocessor_config.json says", {2, -2, -1.2F});
  expect_scaled({"--pixel_mean=0", "--pixel_std=1,1,0.1"}, "a mean of 0,0,0", {1, 0, 2});
  EXPECT_EQ(run_json({"predict", file, photo}).at("classes")[1], "dog");
}

TEST_F(ImportedModel, LearnsTwoFoldersOfPhotosWithOneLogit) {
  for (int n = 0; n < 4; ++n) {
    folder.write(fmt::format("photos/blue/{}.png", n), png(plain_image({6, 6}, {0, 0, 255})));
    folder.write(fmt::format("photos/red/{}.png", n), png(plain_image({6, 6}, {255, 0, 0})));
  }
  const std::string photos = "--data_dir=" + folder.path("photos");
  EXPECT_EQ(step({model(onnx_photo_classifier(4, 1)), photos, "--epochs=5"}).at("loss_function"),
            "binary_cross_entropy");
  EXPECT_EQ(run_json({"eval", "--checkpoint=" + saved, photos}).at("accuracy"), 1);
  EXPECT_EQ(run_json({"predict", "--checkpoint=" + saved, "--top=1",
                      folder.path("photos/red/0.png")})["answers"][0]["class"],
            "red");
}

TEST_F(ImportedModel, TakesATableAsItIsUntilItIsTrained) {
  const std::string file = model(onnx_linear(2, 1));
  EXPECT_EQ(
      bytes_of(predicted({file, folder.write("new.csv", "a,b\n2,-1\n3,4\n")}).bytes),
      bytes_of(predicted({file, data({{"x", npy<float>("<f4", {2, 2}, {2, -1, 3, 4})}})}).bytes));
  std::string rows = "a,b,price\n";
  for (int n = 0; n < 30; ++n)
    rows += fmt::format("{},{},{}\n", n % 7, n % 5, 1000.5 + 10 * (n % 7));
  step({file, "--data_dir=" + folder.write("all.csv", rows), "--target=price", "--epochs=10"});
  EXPECT_NEAR(predicted({"--checkpoint=" + saved, folder.path("new.csv")})[1], 1030.5, 0.1);
  expect_refusal({"predict", file, folder.path("all.csv")}, "columns make 3 numbers");
  EXPECT_THAT(run({"train", file, "--data_dir=" + folder.path("all.csv"), "--target=price"}).out,
              AllOf(HasSubstr("1/100"), HasSubstr("learning rate 0.003\n")));
}

TEST_F(ImportedModel, RunsInEveryCommand) {
  const std::string file = model(onnx_photo_classifier(kFree, 5));
  const Outcome listing = run({"models", file, "--freeze=conv"});
  EXPECT_THAT(listing.out, AllOf(HasSubstr("[n, 3, image_2, image_3]"),
                                 HasSubstr("[n, 3, 224, 224]"), HasSubstr("1 Gemm")));
  EXPECT_THAT(listing.err, HasSubstr("--image_size changes that"));
  const auto described = run_json({"models", file, "--freeze=conv"}).at("models")[0];
  EXPECT_EQ(described.at("parameters"), 269);
  EXPECT_EQ(described.at("trained_parameters"), 45);

  const Words brief{"--image_size=4x4", "--num_batches=2", "--num_warmup_batches=0"};
  EXPECT_EQ(run_json(brief + Words{file, "--num_gpus=2"}).at("replicas_identical"), true);
  const std::string other = onnx_segmenter(kFree, 5).save(folder.path("other.onnx"));
  const auto rows = run_json(Words{"sweep", "--repeats=1", file + "," + other} + brief).at("rows");
  EXPECT_NE(rows[0].at("model_checksum"), rows[1].at("model_checksum"));
}

TEST_F(ImportedModel, IsNeverOverwritten) {
  OnnxBuilder net = onnx_linear(64, 64);
  const std::string file = folder.path("net.onnx");
  onnx::write_document(net.document(), file, 4096);
  for (const std::string& path : {file, file + ".data"}) {
    for (const char* flag : {"--save=", "--json="})
      expect_refusal({"--init_from=" + file, flag + path}, "would overwrite");
  }
  expect_refusal({"export", "--checkpoint=" + file, "--output=" + file}, "would overwrite");
}

TEST_F(ImportedModel, TheZooTakesALossWhereThatMakesSense) {
  const std::string tags = data({{"x", floats({6, 4})}, {"y", below(2, {6, 3})}});
  const auto trained = step({"--model=mlp", "--loss=binary_cross_entropy", tags});
  EXPECT_NEAR(trained["epochs"][0]["loss"], std::log(2), 0.1);
  const Array chances = predicted({"--checkpoint=" + saved, tags});
  EXPECT_GT(chances[0] + chances[1] + chances[2], 1.1);
  step(
      {"--model=mlp", "--loss=squared_error", data({{"x", floats({6, 4})}, {"y", below(9, {6})}})});
  EXPECT_EQ(SafetensorsFile(saved).entries().at("dense_3.bias").shape, Shape{1});
  expect_refusal({"--model=donkey_linear", "--loss=cross_entropy"}, "leave out --loss");
  expect_refusal({"--model=mlp", "--input_shape=4"}, "ONNX file");
}

}  // namespace
}  // namespace enginebench::test
