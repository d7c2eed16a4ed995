#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

class Photos : public testing::Test {
 protected:
  // Class 1 is blue, 2 is grey and 3 is red.
  static std::string photo(int label, int n) {
    constexpr std::array<uint8_t, 3> kColours[] = {{10, 20, 120}, {200, 200, 200}, {120, 20, 10}};
    const Image image = plain_image({30 + n, 50 - n}, kColours[label - 1]);
    if (n % 3 == 0) return png(image);
    return jpeg(image, n % 3 == 1   ? JpegColours::rgb
                       : label == 2 ? JpegColours::grey
                                    : JpegColours::cmyk);
  }
  std::string write_classes(const std::string& name, int each, int first_label = 1) const {
    for (int label = first_label; label <= 3; ++label) {
      for (int n = 0; n < each; ++n)
        folder.write(
            fmt::format("{}/{}/{}.JPEG", name, std::array{"blue", "grey", "red"}[label - 1], n),
            photo(label, n));
    }
    return "--data_dir=" + folder.path(name);
  }
  static std::string shard(int each) {
    std::string records;
    for (int i = 0; i < 3 * each; ++i)
      records += tfrecord(photo(1 + i / each, i % each), 1 + i / each);
    return records;
  }

  TemporaryFolder folder;
  std::string saved = folder.path("model.safetensors");
  Words small = {"--model=lenet", "--batch_size=6", "--init_learning_rate=0.01"};
};

TEST_F(Photos, ClassFoldersTrainAndAgreeWithTheirShards) {
  write_classes("all/train", 12);
  const std::string validation = write_classes("all/val", 3);
  folder.write("all/train/red/broken.jpg", "");
  folder.write("all/train/red/notes.txt", "not an image");
  const auto result = run_json(small + Words{"train", "--data_dir=" + folder.path("all"),
                                             "--epochs=6", "--distortions", "--save=" + saved});
  EXPECT_EQ(result.at("train_examples"), 36);
  EXPECT_EQ(result.at("skipped_records"), 1);
  EXPECT_EQ(result.at("centred_pixels"), true);
  const auto& last = result.at("epochs").back();
  EXPECT_EQ(last.at("val_accuracy"), 1);

  const Words eval{"eval", "--batch_size=6", "--checkpoint=" + saved};
  EXPECT_EQ(run_json(eval + Words{validation}).at("loss"), last.at("val_loss"));
  EXPECT_EQ(
      run_json(eval + Words{"--data_dir=" + folder.write("validation-00000-of-00001", shard(3))})
          .at("loss"),
      last.at("val_loss"));
  // The checkpoint knows that red is the third class, even where it is the only one.
  EXPECT_EQ(run_json(eval + Words{write_classes("reds", 2, 3)}).at("accuracy"), 1);
  EXPECT_GT(run_json({"predict", "--checkpoint=" + saved, "--data_dir=" + folder.path("reds/red")})
                .at("predictions")[1][3],
            0.5);
  EXPECT_THAT(
      run({"predict", "--checkpoint=" + saved, "--data_dir=" + folder.path("reds/red")}).err,
      testing::HasSubstr("1.JPEG is red ("));
}

TEST_F(Photos, EachCommandSaysWhatItUnderstoodAndPredictNamesItsRows) {
  write_classes("all/train", 2);
  write_classes("all/val", 1);
  write_classes("all/test", 3);
  folder.write("all/notes.txt", "");
  const std::string all = "--data_dir=" + folder.path("all");
  const Outcome trained = run(small + Words{"train", all, "--epochs=1", "--save=" + saved});
  EXPECT_THAT(trained.out,
              testing::AllOf(HasSubstr("training part, 6 examples in " + folder.path("all/train")),
                             HasSubstr("validation part, 3 examples"),
                             HasSubstr("blue (2), grey (2), red (2)")));
  EXPECT_THAT(trained.err,
              testing::AllOf(HasSubstr("notes.txt"), HasSubstr("the test part (9 photos")));
  EXPECT_THAT(run(small + Words{all, "--num_batches=1"}).out, HasSubstr("blue (2)"));

  const Words eval{"eval", all, "--checkpoint=" + saved};
  EXPECT_THAT(run(eval).out, HasSubstr("test part, 9 examples"));
  const auto score = run_json(eval + Words{"--subset=val"});
  EXPECT_EQ(score.at("subset"), "validation");
  EXPECT_EQ(score.at("examples"), 3);
  EXPECT_THAT(score.dump(), testing::Not(HasSubstr(folder.path())));

  for (int n = 10; n < 22; ++n) folder.write(fmt::format("all/test/blue/{}.jpg", n), "");
  const Outcome predicted = run({"predict", "--checkpoint=" + saved, "--json=-",
                                 "--data_dir=" + folder.path("all/test/blue/")});
  EXPECT_EQ(nlohmann::json::parse(predicted.out).at("files"),
            nlohmann::json({"0.JPEG", "1.JPEG", "2.JPEG"}));
  EXPECT_THAT(predicted.err, HasSubstr("21.jpg"));
}

TEST_F(Photos, ADamagedShardLosesOnlyWhatIsDamaged) {
  std::string flipped = shard(2);
  flipped[100] ^= 1;
  folder.write("train-00000-of-00003", flipped + tfrecord(photo(1, 0), 1001));
  folder.write("train-00001-of-00003", shard(2).substr(0, shard(2).size() - 9));
  folder.write("train-00002-of-00003", "not a record at all");
  const Words flags = small + Words{"--data_dir=" + folder.path()};
  const auto checked = run_json(flags + Words{"train", "--epochs=1", "--validation_split=0"});
  EXPECT_EQ(checked.at("train_examples"), 10);
  EXPECT_EQ(checked.at("skipped_records"), 4);
  // A benchmark finds them as it goes.
  EXPECT_EQ(run_json(flags + Words{"--num_batches=3"}).at("skipped_by_kind"),
            checked.at("skipped_by_kind"));
}

TEST_F(Photos, TrainDirAndEvalWorkAsInTfCnnBenchmarks) {
  folder.write("shards/train-00000-of-00001", shard(6));
  folder.write("shards/validation-00000-of-00001", shard(4));
  const Words flags =
      small + Words{"--data_dir=" + folder.path("shards"), "--train_dir=" + folder.path("new/run"),
                    "--num_warmup_batches=0"};
  run_json(flags + Words{"--num_batches=10"});
  EXPECT_EQ(run_json(flags + Words{"--num_batches=30"}).at("num_batches"), 20);
  EXPECT_EQ(SafetensorsFile(folder.path("new/run/checkpoint.safetensors")).metadata().at("step"),
            "30");
  EXPECT_THAT(run(flags + Words{"--num_batches=30"}).err,
              HasSubstr("has been trained for 30 steps"));
  EXPECT_THAT(
      run(flags + Words{"--eval", "--num_eval_epochs=1"}).out,
      testing::AllOf(HasSubstr("Mode:        evaluation"), HasSubstr(" examples/sec\n"),
                     HasSubstr("Accuracy @ 1 = 1.0000 Accuracy @ 5 = 1.0000 [12 examples]\n"),
                     HasSubstr("total images/sec")));
  EXPECT_THAT(run({"--eval"}).err, HasSubstr("--eval needs the --train_dir"));
}

}  // namespace
}  // namespace enginebench::test
