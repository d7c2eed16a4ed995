// How parts, classes and arrays are found, and that all else is reported.
#include <fmt/format.h>

#include "models/zoo/catalog.h"
#include "runtime/data/loading.h"
#include "tests/support/errors.h"
#include "tests/support/images.h"

namespace enginebench::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

TEST(SubsetNames, AreFoundAsWordsInAnyCase) {
  for (const char* name : {"train", "Training", "seg_train", "TRAIN_SET", "trainset", "train2017",
                           "xTrain", "XTRAIN", "test_project-train-00001-of-00002"})
    EXPECT_EQ(subset_named(name), Subset::train) << name;
  for (const char* name : {"val", "Valid", "plants_validation_00000", "dev", "valData"})
    EXPECT_EQ(subset_named(name), Subset::validation) << name;
  for (const char* name : {"Test", "testing data", "t10k-images", "testx"})
    EXPECT_EQ(subset_named(name), Subset::test) << name;
  for (const char* name : {"valve", "contest", "trainers", "device", "strain", "", "x"})
    EXPECT_EQ(subset_named(name), std::nullopt) << name;
}

class DataLayout : public testing::Test {
 protected:
  void write_photos(const std::string& where, int count) const {
    for (int n = 0; n < count; ++n) folder.write(fmt::format("{}/{}.png", where, n), photo);
  }
  void write_pets(const std::string& where, int each) const {
    for (const char* name : {"/cat", "/dog"}) write_photos(where + name, each);
  }
  std::string records(int count) const {
    std::string bytes;
    for (int n = 0; n < count; ++n) bytes += tfrecord(photo, 1 + n % 2);
    return bytes;
  }
  static std::string digits(int64_t count) {
    return npy("|u1", {count, 784}, random_bytes(count * 784));
  }
  static std::string classes(int64_t count) { return npy("|u1", {count}, random_bytes(count, 10)); }

  DataRequest request(const std::string& path) {
    report = std::make_shared<DataReport>();
    return {
        .paths = {folder.path(path)}, .model = model, .budget = MemoryBudget(), .report = report};
  }
  // The examples for training and for validation.
  std::pair<int64_t, int64_t> load(const std::string& path) {
    const TrainingData data = load_training_data(request(path), 0, 1);
    return {data.train.count(), data.validation.count()};
  }
  int64_t count_of(const std::string& path, Wanted wanted, bool with_targets = true) {
    return load_examples(request(path), wanted, with_targets).count();
  }
  std::string news() const { return report->take_news_as_lines(); }

  TemporaryFolder folder;
  DataSpec model = DataSpec::of(make_model("lenet"));
  std::string photo = png(plain_image({4, 4}, {1, 2, 3}));
  std::shared_ptr<DataReport> report;
};

TEST_F(DataLayout, PartsOfPhotosAreFoundUnderTheirUsualNamesAndWrappers) {
  int n = 0;
  for (const auto& [train, test] : {std::pair{"Train", "TEST"},
                                    {"training_set/training_set", "test_set/test_set"},
                                    {"archive/pets/seg_train", "archive/pets/seg_test"},
                                    {"train_test_split/train", "train_test_split/valid"}}) {
    const std::string top = std::to_string(++n);
    write_pets(top + "/" + train, 3);
    write_pets(top + "/" + test, 1);
    EXPECT_THAT(load(top), Pair(6, 2)) << train;
    EXPECT_THAT(report->class_names, ElementsAre("cat", "dog")) << train;
    EXPECT_EQ(news(), "") << train;
  }
  for (const char* name : {"cat", "dog"}) {
    write_photos(fmt::format("inside/{}/train", name), 2);
    write_photos(fmt::format("inside/{}/test", name), 1);
  }
  EXPECT_THAT(load("inside"), Pair(4, 2));
  write_pets("wrapped/PetImages", 2);
  write_photos("wrapped", 1);
  EXPECT_THAT(load("wrapped"), Pair(4, 0));
  EXPECT_THAT(report->class_names, ElementsAre("cat", "dog"));
  EXPECT_THAT(report->unused_by_kind(), ElementsAre(Pair(".png file", 1)));
  EXPECT_THAT([&] { load(""); }, fails_with("several data sets"));
}

TEST_F(DataLayout, ValidationAndTestStayApartAndEachStandsInForTheOther) {
  write_pets("d/train", 4);
  write_pets("d/val", 1);
  write_pets("d/test", 3);
  EXPECT_THAT(load("d"), Pair(8, 2));
  EXPECT_THAT(news(), HasSubstr("not used: the test part (6 photos in"));
  EXPECT_EQ(count_of("d", Wanted::test_or_any), 6);
  EXPECT_EQ(count_of("d", Wanted::validation), 2);
  std::filesystem::remove_all(folder.path("d/test"));
  EXPECT_EQ(count_of("d", Wanted::test), 2);
  EXPECT_THAT(news(), HasSubstr("the validation part stands in"));
}

TEST_F(DataLayout, APartWithoutLabelsIsPredictedAndNeverScoredInSilence) {
  write_pets("d/train", 4);
  write_photos("d/val/images", 2);
  write_photos("d/test", 3);
  EXPECT_THAT(load("d"), Pair(8, 0));
  EXPECT_EQ(count_of("d", Wanted::test_or_any), 8);
  EXPECT_THAT(news(), AllOf(HasSubstr("no labels for " + folder.path("d/val")),
                            HasSubstr("no labels for " + folder.path("d/test"))));
  EXPECT_THAT([&] { count_of("d", Wanted::test); }, fails_with("a folder for each class"));
  EXPECT_EQ(count_of("d", Wanted::test_or_any, false), 3);
}

TEST_F(DataLayout, SuspiciousClassesGetAWarningAndATrainIsStillAClass) {
  write_photos("flat/train", 2);
  write_photos("flat/test", 2);
  load("flat");
  EXPECT_THAT(news(), AllOf(HasSubstr("warning: a class is named like a part"),
                            HasSubstr("(test, train)")));
  write_photos("one/cat", 2);
  load("one");
  EXPECT_THAT(news(), HasSubstr("warning: all examples are of one class, cat"));
  for (const char* name : {"train/train", "train/car", "test/Train", "test/car"})
    write_photos(std::string("vehicles/") + name, 1);
  EXPECT_THAT(load("vehicles"), Pair(2, 2));
  EXPECT_THAT(report->class_names, ElementsAre("car", "train"));
}

TEST_F(DataLayout, AKnownClassIsNoWrapperAndItsNameNeedNotBeUtf8) {
  write_photos("d/caf\xE9/monday", 1);
  write_photos("d/caf\xE9/tuesday", 1);
  for (const char* stored : {"caf\\xe9", "caf\xEF\xBF\xBD"}) {
    model.classes.names = {"bar", stored};
    EXPECT_THAT(load_examples(request("d"), Wanted::train, true).labels(0, 2)[0],
                ElementsAre(2, 2));
  }
}

TEST_F(DataLayout, StrayFilesHideNothingAndAreCountedByKind) {
  write_pets("d", 2);
  folder.write_npz("d/features.npz", {{"x", digits(2)}, {"y", classes(2)}});
  folder.write("d/broken.npz", "PK");
  folder.write("d/cat/meta.json", "{}");
  folder.write("d/cat/record_1.json", "{}");
  folder.write("d/cat/phone.HEIC", "");
  folder.write("d/cat/.DS_Store", "");
  folder.write("d/events.out.tfevents.1", framed_as_tfrecord("log"));
  EXPECT_THAT(load("d"), Pair(4, 0));
  EXPECT_THAT(report->unused_by_kind(),
              ElementsAre(Pair(".heic file", 1), Pair(".json file", 2), Pair(".npz file", 2),
                          Pair("file with no known ending", 1), Pair("hidden file or folder", 1)));
  EXPECT_THAT(news(), HasSubstr("convert them"));
}

TEST_F(DataLayout, ShardsMayBePrefixedGzippedAndInSubfolders) {
  folder.write("d/plants_train_00000-of-00002.tfrecord", records(3));
  folder.write_gzip("d/plants_train_00001-of-00002.tfrecord.gz", records(4));
  folder.write_gzip("d/plants_Validation_00000-of-00001", records(2));
  folder.write("d/plants_test_00000-of-00001", records(5));
  EXPECT_THAT(load("d"), Pair(7, 2));
  EXPECT_EQ(count_of("d", Wanted::test), 5);
  EXPECT_EQ(count_of("d/plants_Validation_00000-of-00001", Wanted::train), 2);

  folder.write_gzip("sub/records/train/a.gz", records(1));
  folder.write_gzip("sub/records/train/b.gz", tfrecord(photo, 7));
  folder.write("sub/records/valid/a.tfrecord", records(2));
  folder.write("sub/preview.png", photo);
  EXPECT_THAT(load("sub"), Pair(2, 2));
  EXPECT_THAT(load_examples(request("sub"), Wanted::train, true).labels(0, 2)[0],
              ElementsAre(1, 7));
}

TEST_F(DataLayout, EveryEmptyDamagedOrMissingShardIsNamed) {
  const std::string packed = read_file(folder.write_gzip("packed", records(2)));
  folder.write("d/train-00000-of-00009", records(2));
  folder.write("d/train-00001-of-00009", "");
  folder.write("d/train-00002-of-00009.tfrecord", "<html>404 Not Found</html>");
  folder.write("d/train-00003-of-00009.gz", packed.substr(0, 30));
  folder.write("d/train-00004-of-00009", "\x78\x9C and so on, in zlib");
  EXPECT_THAT(load("d"), Pair(2, 0));
  EXPECT_THAT(news(), AllOf(HasSubstr("a shard is empty (" + folder.path("d/train-00001")),
                            HasSubstr("00002-of"), HasSubstr("00003-of"), HasSubstr("ZLIB"),
                            HasSubstr("only 5 of 9 shards")));
}

TEST_F(DataLayout, ArraysAreFoundUnderTheirUsualNames) {
  model = DataSpec::of(make_model("mnist_mlp"));
  for (const auto& names : std::vector<std::array<std::string, 4>>{
           {"X_train", "Y_train", "X_test", "Y_test"},
           {"trainX", "trainY", "valX", "valY"},
           {"train_images", "train_labels", "val_images", "val_labels"},
           {"X", "y", "xtest", "ytest"},
           {"mnist_x_train", "mnist_y_train", "mnist_x_valid", "mnist_y_valid"}}) {
    const std::map<std::string, std::string> arrays = {{names[0], digits(5)},
                                                       {names[1], classes(5)},
                                                       {names[2], digits(3)},
                                                       {names[3], classes(3)},
                                                       {"label_names", classes(10)}};
    folder.write_npz("d.npz", arrays);
    EXPECT_THAT(load("d.npz"), Pair(5, 3)) << names[0];
    EXPECT_THAT(news(), HasSubstr("not used: array (label_names of")) << names[0];
    for (const auto& [name, array] : arrays)
      folder.write(names[0] + "/raw/" + name + ".npy", array);
    EXPECT_THAT(load(names[0]), Pair(5, 3)) << names[0];
  }
  for (const auto& [name, count] : {std::pair{"train", 5}, {"val", 3}, {"test", 2}})
    folder.write_npz(fmt::format("{}.npz", name), {{"x", digits(count)}, {"y", classes(count)}});
  std::filesystem::remove(folder.path("d.npz"));
  EXPECT_THAT(load(""), Pair(5, 3));
  EXPECT_EQ(count_of("", Wanted::test), 2);
  folder.write_npz("two.npz",
                   {{"x", digits(2)}, {"fine_labels", classes(2)}, {"coarse_labels", classes(2)}});
  EXPECT_THAT([&] { load("two.npz"); }, fails_with("name the right arrays x and y"));
}

TEST_F(DataLayout, BooleansAreBlackAndWhiteAndFewClassesFitAnyModel) {
  model = DataSpec::of(make_model("mnist_mlp"));
  const auto fingerprint = [&](const std::string& type, uint8_t white, const std::string& y) {
    std::vector<uint8_t> pixels = random_bytes(2 * 784, 2);
    for (uint8_t& pixel : pixels) pixel *= white;
    folder.write_npz("d.npz", {{"x", npy(type, {2, 784}, pixels)}, {"y", y}});
    return load_examples(request("d.npz"), Wanted::train, true).fingerprint();
  };
  const std::string numbers = npy<uint8_t>("|u1", {2}, {2, 0});
  const uint64_t bytes = fingerprint("|u1", 255, numbers);
  EXPECT_EQ(fingerprint("|b1", 1, npy<float>("<f4", {2, 3}, {0, 0, 1, 1, 0, 0})), bytes);
  EXPECT_THAT(news(), IsEmpty());
  EXPECT_NE(fingerprint("|u1", 1, numbers), bytes);
  EXPECT_THAT(news(), HasSubstr("bytes of 0 and 1"));
}

TEST_F(DataLayout, TubsAreDividedOnlyIfSomeAreForTraining) {
  model = DataSpec::of(make_model("donkey_linear", {kFrame}));
  write_tub(folder, "d/lap", 3);
  write_tub(folder, "d/test_drive", 2);
  EXPECT_THAT(load("d"), Pair(5, 0));
  std::filesystem::rename(folder.path("d/lap"), folder.path("d/train"));
  EXPECT_THAT(load("d"), Pair(3, 2));
}

TEST_F(DataLayout, ATubsDeletionsHoldInAnySpellingAndItsStraysAreReported) {
  model = DataSpec::of(make_model("donkey_linear", {kFrame}));
  write_tub(folder, "tub", 6);
  folder.write("tub/manifest.json", manifest(R"("catalog_0.catalog")", R"(1, 2.0, "3")"));
  EXPECT_THAT(load("tub"), Pair(3, 0));
  EXPECT_THAT(report->unused_by_kind(), Contains(Pair("deleted record", 3)));
  EXPECT_THAT(news(), Not(HasSubstr("warning")));
  folder.write("tub/manifest.json", manifest(R"("catalog_0.catalog")", R"("2-4")"));
  folder.write("tub/catalog_1.catalog", catalog_line(0));
  EXPECT_THAT(load("tub"), Pair(6, 0));
  EXPECT_THAT(news(), AllOf(HasSubstr("some of them may be used"), HasSubstr("catalog_1.catalog")));
}

}  // namespace
}  // namespace enginebench::test
