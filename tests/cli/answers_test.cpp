#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Answers : public testing::Test {
 protected:
  void write_photos(const std::string& path, std::array<uint8_t, 3> colour, int count) const {
    for (int n = 0; n < count; ++n)
      folder.write(fmt::format("{}/{}.png", path, n), png(plain_image({12, 14 + n}, colour)));
  }
  void train_on_colours() const {
    write_photos("photos/=blue", kBlue, 8);
    write_photos("photos/red, dark", kRed, 8);
    run_json(small + Words{"--data_dir=" + folder.path("photos"), "--num_classes=auto",
                           "--epochs=8", "--save=" + saved});
  }
  std::string write_arrays(const Shape& shape, int classes) const {
    return "--data_dir=" +
           folder.write_npz("arrays.npz",
                            {{"x", npy("|u1", shape, random_bytes(element_count(shape)))},
                             {"y", npy("|u1", {shape[0]}, random_bytes(shape[0], classes))}});
  }

  static constexpr std::array<uint8_t, 3> kBlue = {10, 20, 200};
  static constexpr std::array<uint8_t, 3> kRed = {200, 20, 10};
  TemporaryFolder folder;
  std::string saved = folder.path("model.safetensors");
  Words small = {"train",          "--model=lenet",    "--image_size=8x8",
                 "--batch_size=4", "--optimizer=adam", "--init_learning_rate=0.002"};
};

TEST_F(Answers, EveryFileKeepsItsRowAndNoCellIsAFormula) {
  train_on_colours();
  const Words files{folder.write("new/a.png", png(plain_image({9, 9}, kRed))),
                    folder.write("new/b.jpg", ""), folder.write("new/c.txt", "notes"),
                    folder.write("new/d.png", png(plain_image({9, 9}, kBlue)))};
  const Words predict = Words{"predict", "--checkpoint=" + saved} + files;
  ASSERT_EQ(run(predict + Words{"--output=" + folder.path("answers.csv"), "--top=5"}).exit_code, 0);
  EXPECT_THAT(read_file(folder.path("answers.csv")),
              testing::MatchesRegex("file,class,probability,class_2,probability_2,problem\n"
                                    ".*a.png,\"red, dark\",[01]\\.[0-9]+,'=blue,0\\.[0-9]+,\n"
                                    ".*b.jpg,,,,,empty image\n"
                                    ".*c.txt,,,,,\"image that is no JPEG.*\"\n"
                                    ".*d.png,'=blue,.*\n"));
  EXPECT_THAT(run(predict + Words{"--top=1"}).out,
              testing::ContainsRegex("d.png +=blue +[01]\\.[0-9]{4}\n"));
  const auto rows = run_json(predict).at("predictions");
  const auto answers = run_json(predict + Words{"--top=1"}).at("answers");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_NEAR(answers[3].at("probability"), rows[1][0], 1e-6);
  // A script that reads stdout gets the rows alone.
  EXPECT_THAT(run(predict).out, testing::MatchesRegex("([-0-9.e]+\t[-0-9.e]+\n){2}"));
}

TEST_F(Answers, EvalScoresEachClassAndReportDrawsTheMatrix) {
  train_on_colours();
  write_photos("mixed/=blue", kBlue, 3);
  write_photos("mixed/=blue/wrong", kRed, 1);
  write_photos("mixed/red, dark", kRed, 2);
  const Outcome outcome =
      run({"eval", "--checkpoint=" + saved, "--data_dir=" + folder.path("mixed"),
           "--json=" + folder.path("eval.json")});
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("=blue +4 +1.0000 +0.7500 +0.8571 +red, dark \\(1\\)"));
  const auto result = nlohmann::json::parse(read_file(folder.path("eval.json")));
  EXPECT_EQ(result.at("confusion_matrix"), nlohmann::json({{3, 1}, {0, 2}}));
  EXPECT_DOUBLE_EQ(result.at("per_class")[1].at("precision"), 2.0 / 3);
  run_json({"report", folder.path("eval.json"), "--output=" + folder.path("page.html")});
  EXPECT_THAT(read_file(folder.path("page.html")),
              HasSubstr("<title>=blue taken for red, dark: 1</title>"));
}

TEST_F(Answers, AReleasedModelKeepsItsOutputsUnlessItWouldRefuseTheData) {
  write_photos("photos/a", kBlue, 3);
  write_photos("photos/b", kRed, 3);
  const auto outputs = [&] { return SafetensorsFile(saved).entries().at("dense_2.bias").shape[0]; };
  run_json(small + Words{"--data_dir=" + folder.path("photos"), "--epochs=1", "--save=" + saved});
  EXPECT_EQ(outputs(), 1001);

  const auto grey = run_json(
      {"train", "--model=lenet", write_arrays({40, 12, 10}, 3), "--epochs=1", "--save=" + saved});
  EXPECT_EQ(outputs(), 3);
  EXPECT_EQ(grey.at("channels"), 1);
  EXPECT_EQ(grey.at("image_size"), nlohmann::json({12, 10}));
  // A photo gives what its grey pixels give as an array.
  const auto rows_for = [&](const std::string& path) {
    return run_json({"predict", "--checkpoint=" + saved, path}).at("predictions");
  };
  EXPECT_EQ(
      rows_for(folder.write("red.png", png(plain_image({30, 50}, kRed)))),
      rows_for(folder.write("red.npy", npy("|u1", {1, 12, 10}, std::vector<uint8_t>(120, 73)))));
}

TEST_F(Answers, WithoutAModelTheDataChoosesOne) {
  const auto chosen = [&](const Words& flags) {
    return run(Words{"train", "--epochs=1"} + flags).err;
  };
  EXPECT_THAT(chosen({write_arrays({20, 9, 9, 3}, 2)}),
              AllOf(HasSubstr("the model is lenet"), HasSubstr("nothing will be saved")));
  EXPECT_THAT(chosen({write_arrays({20, 5}, 2), "--hidden=3"}), HasSubstr("the model is mlp"));
  EXPECT_THAT(chosen({"--tub=" + write_tub(folder, "tub", 5), kFrameFlag}),
              HasSubstr("the model is donkey_linear"));
  EXPECT_THAT(chosen({write_arrays({200, 28, 28}, 10), "--save=" + saved}),
              AllOf(HasSubstr("no better than guessing"), testing::Not(HasSubstr("the model is")),
                    testing::Not(HasSubstr("nothing will"))));
}

TEST_F(Answers, OtherClassesGetANewLastLayerAndKeepTheRest) {
  train_on_colours();
  for (const char* name : {"x", "y", "z"}) write_photos(fmt::format("other/{}", name), kRed, 2);
  const std::string next = folder.path("next.safetensors");
  const Outcome outcome =
      run({"train", "--init_from=" + saved, "--data_dir=" + folder.path("other"), "--epochs=1",
           "--freeze=backbone", "--save=" + next});
  EXPECT_THAT(outcome.err, HasSubstr("the last layer is new, with 3 outputs"));
  EXPECT_EQ(SafetensorsFile(next).read("dense_1.weight"),
            SafetensorsFile(saved).read("dense_1.weight"));
  EXPECT_EQ(SafetensorsFile(next).metadata().at("classes"), R"(["x","y","z"])");
}

}  // namespace
}  // namespace enginebench::test
