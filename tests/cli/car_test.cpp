// What the owner of a Donkey Car does, in its folder.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "runtime/formats/tflite.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Car : public testing::Test {
 protected:
  void SetUp() override {
    write_tub(folder, "data", 20);
    folder.write(
        "config.py",
        "import os\nos.remove('data/manifest.json')\nDEFAULT_MODEL_TYPE = 'linear'\nIMAGE_W = "
        "80\nIMAGE_H = 78\nBATCH_SIZE = 128\n"
        "MAX_EPOCHS = 2\nTRANSFORMATIONS = []\nROI_CROP_TOP = 45\nLEARNING_RATE = 0.001\n");
  }

  Outcome in_car(const Words& arguments) const {
    return run(arguments, {"env", "-C", folder.path()});
  }
  json json_in_car(const Words& arguments) const {
    return run_json(arguments, {"env", "-C", folder.path()});
  }

  TemporaryFolder folder;
};

TEST_F(Car, TrainNeedsOnlyTheTubAndSaysWhatItTookAndCouldNot) {
  folder.write("myconfig.py",
               "# BATCH_SIZE = 1\nBATCH_SIZE = 2*4\nDEFAULT_MODEL_TYPE = "
               "'tflite_categorical'\nIMAGE_DEPTH = 1\nTRAIN_TEST_SPLIT = 0.75\n"
               "MODEL_CATEGORICAL_MAX_THROTTLE_RANGE = .5\nTRANSFORMATIONS = ['CROP', "
               "'CANNY']\nROI_CROP_TOP = 20\nMIN_DELTA = pick()\n");
  const Outcome outcome = in_car({"train", "--tub=data", "--json=result.json"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  const json result = json::parse(read_file(folder.path("result.json")));
  EXPECT_EQ(result.at("model"), "donkey_categorical");
  EXPECT_EQ(json({result.at("batch_size"), result.at("channels"), result.at("throttle_range"),
                  result.at("validation_examples"), result.at("epochs").size(),
                  result.at("image_size"), result.at("crop")}),
            json({8, 1, 0.5, 5, 2, {78, 80}, {20, 0, 0, 0}}));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("BATCH_SIZE = 8\n"), HasSubstr("    IMAGE_DEPTH = 1\n"),
                                 HasSubstr("POST_TRANSFORMATIONS = []")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("without CANNY"),
                                 HasSubstr("cannot honour MIN_DELTA (myconfig.py:9)"),
                                 Not(HasSubstr("LEARNING_RATE"))));
  EXPECT_TRUE(is_tflite(folder.path(
      "models/pilot_" + result.at("date").get<std::string>().substr(2, 8) + "_0.tflite")));
  EXPECT_TRUE(std::filesystem::exists(folder.path("data/manifest.json"))) << "config.py was run";
}

TEST_F(Car, FlagsWinAndConfigNamesOtherFiles) {
  folder.write("myconfig.py", "BATCH_SIZE = 8\n");
  folder.write("race.py", "BATCH_SIZE = 4\n");
  const auto planned = [&](const Words& flags) {
    const json plan = run_json(Words{"train", "--tub=" + folder.path("data"), "--dry_run"} + flags);
    return plan.at("model").get<std::string>() + " " + plan.at("batch_size").dump() + " " +
           plan.at("input_shape").dump();
  };
  EXPECT_EQ(planned({}), "donkey_linear 8 [78,80,3]");
  EXPECT_EQ(planned({"--type=categorical", "--batch_size=5", "--grey"}),
            "donkey_categorical 5 [78,80,1]");
  EXPECT_EQ(planned({"--config=" + folder.path("race.py")}), "donkey_linear 4 [78,80,3]");
  EXPECT_EQ(planned({"--config=none"}), "donkey_linear 128 [120,160,3]");
  EXPECT_THAT(in_car({"train", "--tub=data", "--config=absent.py"}).err,
              HasSubstr("there is no absent.py"));
  EXPECT_THAT(in_car({"train", "--tub=data", "--type=rnn"}).err,
              HasSubstr("linear or categorical"));
}

TEST_F(Car, APilotsFileScoresAsItsCheckpointAndTrainingGoesOnFromIt) {
  for (const std::string type : {"linear", "categorical"}) {
    folder.write("myconfig.py",
                 "POST_TRANSFORMATIONS = ['TRAPEZE']\nROI_TRAPEZE_MIN_Y = "
                 "10\nMODEL_CATEGORICAL_MAX_THROTTLE_RANGE = 0.6\n");
    const json first =
        json_in_car({"train", "--tub=data", "--type=" + type, "--save=pilot.tflite"});
    const auto loss_of = [&](const Words& flags) {
      return json_in_car(Words{"eval", "--tub=data"} + flags).at("loss").get<double>();
    };
    EXPECT_EQ(loss_of({"--checkpoint=pilot.tflite"}), loss_of({"--checkpoint=pilot.safetensors"}));
    EXPECT_EQ(loss_of({"--checkpoint=pilot.tflite", "--config=none"}),
              loss_of({"--checkpoint=pilot.safetensors"}));
    // Like Donkey's own, this one leaves its mask to the car's settings.
    std::string plain = read_file(folder.path("pilot.tflite"));
    plain[plain.find("enginebench.recipe")] = 'X';
    folder.write("plain.tflite", plain);
    EXPECT_EQ(loss_of({"--checkpoint=plain.tflite"}), loss_of({"--checkpoint=pilot.safetensors"}));
    EXPECT_NE(loss_of({"--checkpoint=plain.tflite", "--config=none"}),
              loss_of({"--checkpoint=pilot.safetensors"}));

    const json again = json_in_car({"train", "--tub=data", "--init_from=pilot.tflite",
                                    "--save=pilot.tflite", "--init_learning_rate=0", "--epochs=1"});
    EXPECT_EQ(again.at("model"), "donkey_" + type);
    EXPECT_EQ(again.at("epochs")[0].at("val_loss"),
              first.at("epochs")[first.at("best_epoch").get<int>() - 1].at("val_loss"));
  }
  folder.write("myconfig.py", "from shared import *\n");
  EXPECT_THAT(
      in_car({"eval", "--tub=data", "--checkpoint=pilot.tflite", "--config=."}).err,
      AllOf(HasSubstr("was trained with TRAPEZE"), HasSubstr("the import of * (myconfig.py:1)")));
  EXPECT_THAT(in_car({"export", "--checkpoint=plain.tflite", "--output=pilot.onnx"}).err,
              HasSubstr("does not say what crop"));
  const std::string pilot = read_file(folder.path("pilot.tflite"));
  folder.write("cut.tflite", pilot.substr(0, pilot.size() / 2));
  EXPECT_THAT(in_car({"eval", "--tub=data", "--checkpoint=cut.tflite"}).err,
              HasSubstr("cut off or damaged"));
}

TEST_F(Car, AMaskAfterTheAugmentationsStaysBlack) {
  // Only the last row is left, which no unpadded layer reaches. Black frames then give the first
  // layer's weights no gradient, unless an augmentation has brightened them.
  const auto first_weights = [&](const Words& flags) {
    json_in_car(Words{"train", "--tub=data", "--crop=77", "--nokeep_best", "--save=p.safetensors"} +
                flags);
    return SafetensorsFile(folder.path("p.safetensors")).read("conv2d_1.weight");
  };
  const std::vector<float> untouched = first_weights({"--init_learning_rate=0"});
  EXPECT_EQ(first_weights({"--augmentations=brightness", "--mask_last"}), untouched);
  EXPECT_NE(first_weights({"--augmentations=brightness"}), untouched);
}

TEST_F(Car, TheLossPlotIsWholeAfterAResume) {
  const auto plot_after = [&](const Words& flags) {
    EXPECT_EQ(json_in_car(Words{"train", "--tub=data", "--save=pilot.tflite"} + flags)
                  .at("history")
                  .at(0)
                  .at("epoch"),
              1);
    return read_file(folder.path("pilot.loss.svg"));
  };
  const std::string whole = plot_after({"--epochs=3", "--batch_size=8"});
  EXPECT_THAT(whole, AllOf(HasSubstr("a constant answer"), HasSubstr("validation")));
  EXPECT_NE(plot_after({"--batch_size=8"}), whole);
  EXPECT_EQ(plot_after({"--epochs=3", "--resume"}), whole);

  folder.write("myconfig.py", "IMAGE_W = 90\nTRANSFORMATIONS = ['CROP']\n");
  const Words resume{"train", "--tub=data", "--save=pilot.tflite", "--resume"};
  EXPECT_THAT(
      in_car(resume).err,
      AllOf(HasSubstr("IMAGE_W = 90 (myconfig.py:1): the pilot in pilot.safetensors has 80"),
            HasSubstr("trained without CROP")));
  std::filesystem::remove(folder.path("pilot.safetensors"));
  EXPECT_THAT(in_car(resume).err, HasSubstr("--init_from=pilot.tflite"));
}

TEST_F(Car, PredictSetsThePilotBesideTheDriverAndReportDrawsIt) {
  json_in_car({"train", "--tub=data", "--type=categorical", "--epochs=1", "--save=pilot.tflite"});
  const json result =
      json_in_car({"predict", "--checkpoint=pilot.tflite", "--tub=data", "--output=answers.csv"});
  EXPECT_THAT(read_file(folder.path("answers.csv")),
              testing::StartsWith("file,steering,throttle,recorded_steering,recorded_throttle,"));
  ASSERT_EQ(result.at("records").size(), 20);
  const auto error_of = [](const json& record) {
    const auto off = [&](const std::string& key) {
      return record.at(key).get<double>() - record.at("recorded_" + key).get<double>();
    };
    return std::hypot(off("steering"), off("throttle"));
  };
  for (int n = 0; n < 20; ++n) {
    const json& record = result.at("records")[n];
    EXPECT_NEAR(record.at("recorded_steering"), steering_of(n), 1e-5);
    EXPECT_NEAR(std::remainder(record.at("steering").get<double>(), 1.0 / 7), 0, 1e-9)
        << "a bin's value";
    EXPECT_LE(error_of(record), error_of(result.at("worst_frames").at(0)));
  }
  const json& worst = result.at("worst_frames")[0];
  EXPECT_EQ(Process({"base64", "-w0", folder.path("data/" + worst.at("file").get<std::string>())})
                .finish()
                .out,
            worst.at("image_base64").get<std::string>());
  ASSERT_EQ(in_car({"report", folder.write("answers.json", result.dump())}).exit_code, 0);
  EXPECT_THAT(read_file(folder.path("report.html")),
              AllOf(HasSubstr("Steering"),
                    HasSubstr("base64," + worst.at("image_base64").get<std::string>())));
}

}  // namespace
}  // namespace enginebench::test
