// How photos, frames and bytes reach a model from an ONNX file, and what its user is told of that.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "runtime/formats/tflite.h"
#include "tests/support/images.h"
#include "tests/support/onnx_models.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kAnySide = OnnxBuilder::kFree;

// image [n, 3, side, side] -> an output for each width. With fixed sides it sees where things are.
OnnxBuilder onnx_of_pixels(int64_t side, const std::vector<int64_t>& widths, int64_t hidden = 4) {
  OnnxBuilder net;
  const auto dense = [&](const std::string& name, const std::string& x, int64_t from, int64_t to) {
    return net.node("Gemm",
                    {x, net.weights(name + ".weight", {to, from}, -0.1F, 0.1F),
                     net.weights(name + ".bias", {to})},
                    {{"transB", int64_t{1}}});
  };
  std::string x = net.input("image", {kAnySide, 3, side, side});
  if (side == kAnySide) x = net.node("GlobalAveragePool", {x});
  const int64_t values = side == kAnySide ? 3 : 3 * side * side;
  x = net.node("Tanh", {dense("hidden", net.node("Flatten", {x}), values, hidden)});
  for (size_t i = 0; i < widths.size(); ++i)
    net.output(dense(fmt::format("out{}", i), x, hidden, widths[i]), fmt::format("y{}", i));
  return net;
}

class ImportedImages : public testing::Test {
 protected:
  std::string model(const OnnxBuilder& net) const {
    return "--model=" + net.save(folder.path("net.onnx"));
  }
  std::string arrays(const std::string& x, const std::string& y) const {
    return "--data_dir=" + folder.write_npz("data.npz", {{"x", x}, {"y", y}});
  }
  static std::string bytes() { return npy("|u1", {2, 3, 4, 4}, random_bytes(96)); }
  static std::string two_classes() { return npy<uint8_t>("|u1", {2}, {0, 1}); }
  // Only its left or right edge is white.
  std::string left_and_right() const {
    for (int n = 0; n < 16; ++n) {
      Image image({4, 4});
      for (int64_t y = 0; y < 4; ++y)
        std::fill_n(&image.bytes[12 * y + (n % 2 == 0 ? 0 : 9)], 3, 255);
      folder.write(fmt::format("photos/{}/{}.png", n % 2 == 0 ? "left" : "right", n), png(image));
    }
    return "--data_dir=" + folder.path("photos");
  }
  // All that a command prints.
  static std::string said(const Words& arguments, int exit_code = 0) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    return outcome.out + outcome.err;
  }
  nlohmann::json saved_recipe() const {
    return nlohmann::json::parse(SafetensorsFile(saved).metadata().at("recipe"));
  }

  TemporaryFolder folder;
  std::string saved = folder.path("saved.safetensors");
  std::string checkpoint = "--checkpoint=" + saved;
  std::string photo = folder.write("photo.png", png(plain_image({4, 4}, {255, 0, 51})));
  Words train = {"train", "--epochs=1", "--validation_split=0", "--save=" + saved};
  Words export_onnx = {"export", checkpoint, "--output=" + folder.path("out.onnx")};
};

TEST_F(ImportedImages, OnlyAClassifierIsCroppedAndNotAfterTrainingOnArrays) {
  const auto is_cropped = HasSubstr("middle 87.5%");
  EXPECT_THAT(said({"predict", model(onnx_of_pixels(4, {1})), photo}), Not(is_cropped));
  const std::string classifier = model(onnx_of_pixels(4, {2}));
  EXPECT_THAT(said({"predict", classifier, photo}), is_cropped);
  EXPECT_THAT(said({"predict", classifier, photo, "--loss=squared_error"}), Not(is_cropped));
  said(train + Words{classifier, arrays(bytes(), two_classes())});
  EXPECT_THAT(said({"predict", checkpoint, photo}) + said(export_onnx), Not(HasSubstr("middle")));
}

TEST_F(ImportedImages, ASmallModelSeesWholeUnmirroredPhotosUnlessAsked) {
  const Words flags = train + Words{model(onnx_of_pixels(4, {2})),
                                    left_and_right(),
                                    "--epochs=8",
                                    "--init_learning_rate=0.05",
                                    "--pixel_mean=0",
                                    "--pixel_std=1",
                                    "--batch_size=4"};
  const auto last_loss = [&](const Words& more) {
    return run_json(flags + more).at("epochs").back().at("loss").get<double>();
  };
  EXPECT_LT(last_loss({}), 0.1);
  EXPECT_EQ(saved_recipe()["preprocessing"]["resizing"]["crop_share"], 1);
  EXPECT_GT(last_loss({"--augmentations=mirror"}), 0.4);
  EXPECT_THAT(said(flags + Words{"--resume", "--epochs=9"}), HasSubstr("Augmented:   mirror;"));
  EXPECT_THAT(said(flags + Words{"--resume", "--augmentations=none"}, 2), HasSubstr("mirroring"));
  EXPECT_NE(last_loss({"--augmentations=crop"}), last_loss({"--augmentations=none"}));
}

TEST_F(ImportedImages, FineTuningAndTheZooCropAndMirrorUnlessAsked) {
  const std::string photos = left_and_right();
  for (const Words& net : {Words{model(onnx_of_pixels(4, {2}, 20000))}, Words{"--model=lenet"}}) {
    EXPECT_THAT(said(train + net + Words{photos}), HasSubstr("Augmented:   crop, mirror;"));
    EXPECT_THAT(said(train + net + Words{photos, "--augmentations=none"}),
                HasSubstr("Augmented:   none;"));
  }
  EXPECT_THAT(said(train + Words{model(onnx_of_pixels(4, {2})), arrays(bytes(), two_classes()),
                                 "--augmentations=crop"},
                   2),
              HasSubstr("are for folders of photos"));
}

TEST_F(ImportedImages, TrainingOnFloatsLeavesTheScalingUnknown) {
  const Words flags =
      train + Words{model(onnx_of_pixels(4, {2})),
                    arrays(npy("<f4", {2, 3, 4, 4}, std::vector<float>(96, 200)), two_classes())};
  const auto warns = HasSubstr("scaling is unknown");
  EXPECT_THAT(said(flags), HasSubstr("look like pixels of 0 to 255"));
  EXPECT_THAT(said({"predict", checkpoint, photo}), warns);
  EXPECT_THAT(said({"predict", checkpoint, photo, "--pixel_mean=0"}), Not(warns));
  EXPECT_THAT(said(export_onnx),
              AllOf(HasSubstr("as the training arrays"), Not(HasSubstr("Divide"))));
  said(flags + Words{"--pixel_mean=0", "--pixel_std=0.004"});
  EXPECT_THAT(said({"predict", checkpoint, photo}), Not(warns));
  EXPECT_THAT(said(export_onnx), HasSubstr("Divide bytes by 255"));
}

TEST_F(ImportedImages, ExportSpeaksOfBytesOnlyIfTheInputHasSome) {
  const std::string file = model(onnx_linear(48, 2));
  EXPECT_THAT(said({"export", file, "--output=" + folder.path("out.onnx")}),
              Not(HasSubstr("Divide")));
  said(train + Words{file, arrays(bytes(), two_classes())});
  EXPECT_THAT(said(export_onnx), HasSubstr("Divide bytes by 255"));
}

TEST_F(ImportedImages, APilotLearnsFromTubsWithAnyOfDonkeysOutputs) {
  const std::string tub = "--tub=" + write_tub(folder, "tub", 10, {12, 16});
  const std::string tflite = folder.path("pilot.tflite");
  std::vector<double> constants;
  for (const std::vector<int64_t>& widths : {std::vector<int64_t>{1, 1}, {2}, {15, 20}}) {
    const auto result = run_json({"train", model(onnx_of_pixels(8, widths)), tub, "--epochs=2",
                                  "--crop=3", "--augmentations=blur", "--save=" + saved});
    EXPECT_GT(result.at("best_epoch"), 0);
    constants.push_back(result.at("constant_val_loss"));
    EXPECT_TRUE(saved_recipe()["preprocessing"]["channel_scaling"].empty());
    EXPECT_EQ(run_json({"eval", checkpoint, tub}).at("examples"), 10);
    said({"predict", checkpoint, tub, "--output=" + folder.path("out.csv")});
    EXPECT_THAT(read_file(folder.path("out.csv")), HasSubstr("file,steering,throttle,"));
    EXPECT_THAT(said({"export", checkpoint, "--output=" + tflite}),
                AllOf(HasSubstr("IMAGE_H = 8\n"), HasSubstr("ROI_CROP_TOP = 3")));
    EXPECT_TRUE(is_tflite(tflite));
  }
  EXPECT_NEAR(constants[0], constants[1], 1e-9);
  said(train + Words{model(onnx_of_pixels(kAnySide, {2})), tub});
  EXPECT_THAT(said(export_onnx), HasSubstr("[batch, 3, 12, 16]"));
}

TEST_F(ImportedImages, SaysWhatAPilotLacks) {
  const std::string tub = "--tub=" + write_tub(folder, "tub", 4, {12, 16});
  EXPECT_THAT(said(train + Words{model(onnx_of_pixels(4, {3})), tub}, 2),
              HasSubstr("one of [n, 2]"));
  const Words to_tflite{"export", checkpoint, "--output=" + folder.path("pilot.tflite")};
  said(train + Words{model(onnx_photo_classifier(4, 2)), tub});
  EXPECT_THAT(said(to_tflite, 2), AllOf(HasSubstr("conv with padding"), HasSubstr("FILE.onnx")));
  said(train + Words{model(onnx_of_pixels(4, {2})), tub, "--pixel_mean=0.5"});
  EXPECT_THAT(said(to_tflite, 2), HasSubstr("--pixel_mean=0"));
}

TEST_F(ImportedImages, SaysHowNamesAndNumbersOfClassesAreMatched) {
  const Words data{left_and_right(), arrays(bytes(), two_classes())};
  const auto tells = HasSubstr("order: 0 is left, 1 is right");
  for (const size_t i : {0, 1}) {
    said(train + Words{model(onnx_of_pixels(4, {2})), data[i]});
    EXPECT_THAT(said({"eval", checkpoint, data[i]}), Not(tells));
    EXPECT_THAT(said({"eval", checkpoint, data[1 - i]}), tells);
  }
}

TEST_F(ImportedImages, ItsMessagesFitWhatWasGiven) {
  const std::string ids = npy<int64_t>("<i8", {2, 2}, {1, 1, 1, 1});
  const Words text{model(onnx_token_features()),
                   "--data_dir=" + folder.write_npz("text.npz", {{"input_ids", ids},
                                                                 {"attention_mask", ids},
                                                                 {"y", two_classes()}})};
  EXPECT_THAT(said(train + text), AllOf(HasSubstr("input_ids, attention_mask and y of"),
                                        HasSubstr("the default is a rate of 0.001")));
  said(export_onnx);
  const std::string longer =
      folder.write_npz("longer.npz", {{"input_ids", npy<int64_t>("<i8", {1, 3}, {1, 2, 3})}});
  EXPECT_THAT(said({"predict", "--model=" + folder.path("out.onnx"), longer}, 2),
              HasSubstr("a length of 2 written in"));
  EXPECT_THAT(
      said(train + text + Words{"--init_from=" + folder.write("sd.pt", "PK\3\4 and so on")}, 2),
      HasSubstr("safetensors.torch.save_file"));
}

}  // namespace
}  // namespace enginebench::test
