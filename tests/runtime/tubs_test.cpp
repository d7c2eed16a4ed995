#include <fmt/format.h>

#include <cmath>

#include "models/zoo/catalog.h"
#include "runtime/data/constant_loss.h"
#include "runtime/data/loading.h"
#include "tests/support/errors.h"
#include "tests/support/images.h"

namespace enginebench::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class Tubs : public testing::Test {
 protected:
  std::vector<float> steering_in(const std::vector<std::filesystem::path>& paths) {
    const DataRequest request{
        .paths = paths, .model = model, .budget = MemoryBudget(), .threads = 2};
    report = request.report;
    const Examples examples = load_examples(request, Wanted::train, true);
    return examples.labels<float>(0, examples.count())[0];
  }
  static std::vector<float> steering_at(const std::vector<int>& records) {
    std::vector<float> angles(records.size());
    std::ranges::transform(records, angles.begin(), steering_of);
    return angles;
  }
  void write_old_record(int n, const std::string& labels) const {
    folder.write(fmt::format("old/record_{}.json", n),
                 fmt::format(R"({{{}, "cam/image_array": "/home/pi/{}.jpg"}})", labels, n));
    folder.write(fmt::format("old/{}.jpg", n), jpeg(road(kFrame, 0)));
  }

  TemporaryFolder folder;
  DataSpec model = DataSpec::of(make_model("donkey_linear", {kFrame}));
  std::shared_ptr<DataReport> report;
};

TEST_F(Tubs, AFolderOfBothVersionsIsJoinedWithoutWhatWasDeleted) {
  const std::string tub = write_tub(folder, "neue Fahrt, 車", 5);
  folder.write("neue Fahrt, 車/manifest.json", manifest(R"("catalog_0.catalog")", "1, 3"));
  write_old_record(10, R"("user/angle": 0.5, "user/throttle": 0)");
  write_old_record(2, R"("steering": -0.0, "throttle": -1, "imu": NaN, "timestamp": null)");
  write_old_record(7, R"("user/angle": 1, "user/throttle": 0)");
  write_old_record(3, R"("user/steering": 2.77e-17, "user/throttle": 0, "user/mode": "local")");
  folder.write("old/exclude.json", "[7]");
  folder.write("old/meta.json", "{cut");
  folder.write("old/._record_1.json", "resource fork");
  folder.write("unused/meta.json", "{}");

  std::vector<float> expected = steering_at({0, 2, 4});
  expected.insert(expected.end(), {0, 2.77e-17F, 0.5F});
  EXPECT_EQ(steering_in({folder.path(), tub}), expected);
  EXPECT_EQ(report->skipped(), 0);
  EXPECT_THAT(report->take_news(),
              ElementsAre(HasSubstr("3 times: deleted record"), HasSubstr("hidden file"),
                          HasSubstr("3 times: image of a record"), HasSubstr("autopilot"),
                          HasSubstr("no usable record"), HasSubstr("named twice")));
}

TEST_F(Tubs, EachBadRecordIsSkippedAndCountedByKind) {
  const std::string tub = write_tub(folder, "tub", 8);
  std::filesystem::remove(folder.path("tub/images/1.jpg"));
  folder.write("tub/images/2.jpg", "");
  folder.write("tub/images/3.jpg", jpeg(road(kFrame, 0)).substr(0, 700));
  folder.write("tub/images/4.jpg", jpeg(road({480, 640}, 0), JpegColours::grey));
  folder.write("tub/catalog_1.catalog", "");
  folder.write("tub/catalog_3.catalog",
               R"({"cam/image_array": "0.jpg", "user/angle": null, "user/throttle": 0}
{"cam/image_array": "0.jpg", "user/angle": 0, "user/throttle": -Infinity}
{"cam/image_array": "0.jpg", "user/angle": 1e30, "user/throttle": 0}
{"cam/image_array": "0.jpg", "user/angle": 0}
{"user/angle": 0, "user/throttle": 0}
{"_index": 3000, "cam/image_array": "deleted.jpg", "user/angle": 0, "user/throttle": 0}
{"cam/image_array": "0.jpg", "user/an)" +
                   std::string(100, '\0'));
  folder.write(
      "tub/manifest.json",
      manifest(
          R"("catalog_0.catalog", "catalog_1.catalog", "catalog_2.catalog", "catalog_3.catalog")",
          "3000"));

  EXPECT_EQ(steering_in({tub}), steering_at({0, 4, 5, 6, 7}));
  EXPECT_THAT(
      report->skipped_by_kind(),
      ElementsAre(Pair("damaged image", 1), Pair("empty image", 1), Pair("label beyond 1000", 1),
                  Pair("label that is not a number", 2), Pair("missing image", 1),
                  Pair("record that does not parse", 1), Pair("record without cam/image_array", 1),
                  Pair("record without user/throttle", 1)));
  EXPECT_THAT(
      report->take_news(),
      testing::IsSupersetOf({HasSubstr("catalog_3.catalog, line 7"), HasSubstr("images/1.jpg"),
                             HasSubstr("missing catalog"), HasSubstr("a catalog is empty")}));
}

TEST_F(Tubs, AnEditorsChangesMakeNoDifference) {
  const std::string tub = write_tub(folder, "tub", 4);
  const std::string catalog = read_file(tub + "/catalog_0.catalog");
  for (const std::string line_end : {"\r\n", "\r", "\n\n \t\n"}) {
    const auto as_saved = [&](const std::string& text) {
      std::string saved = "\xEF\xBB\xBF" + line_end;
      for (const char letter : text) saved += letter == '\n' ? line_end : std::string(1, letter);
      return saved;
    };
    folder.write("tub/catalog_0.catalog", as_saved(catalog));
    folder.write("tub/manifest.json", as_saved(manifest("\n\"catalog_0.catalog\"\n", "2")));
    EXPECT_EQ(steering_in({tub}), steering_at({0, 1, 3}));
    EXPECT_THAT(report->take_news(), testing::Each(HasSubstr("deleted")));
  }
}

TEST_F(Tubs, TheCatalogsOutliveTheirManifest) {
  const std::string tub = write_tub(folder, "tub", 2);
  folder.write("tub/catalog_10.catalog", catalog_line(1));
  folder.write("tub/catalog_2.catalog", catalog_line(0));
  folder.write("tub/manifest.json", manifest().substr(0, 70));
  EXPECT_EQ(steering_in({tub}), steering_at({0, 1, 0, 1}));
  EXPECT_THAT(report->take_news(), Contains(HasSubstr("deleted records too")));
}

TEST_F(Tubs, ALabelInQuotesIsItsNumber) {
  const std::string tub = write_tub(folder, "tub", 1);
  folder.write("tub/catalog_0.catalog",
               R"({"cam/image_array": "0.jpg", "user/angle": "-0.25", "user/throttle": "1"})");
  EXPECT_THAT(steering_in({tub}), ElementsAre(-0.25));
}

TEST_F(Tubs, WhatCannotBeTrainedOnSaysWhy) {
  const std::string tub = write_tub(folder, "tub", 2);
  EXPECT_THAT([&] { steering_in({tub + "/images"}); }, fails_with("name the tub's own folder"));
  EXPECT_THAT([&] { steering_in({tub, tub + "s"}); }, fails_with("No such file"));
  std::filesystem::remove_all(tub + "/images");
  EXPECT_THAT([&] { steering_in({tub}); }, fails_with("skipped 2 records: missing image"));
  folder.write("tub/manifest.json", manifest(R"("catalog_0.catalog")", "0, 1"));
  EXPECT_THAT([&] { steering_in({tub}); }, fails_with("all are deleted"));
  model = DataSpec::of(make_model("mnist_mlp"));
  EXPECT_THAT([&] { steering_in({tub}); }, fails_with("--model=donkey_linear"));
}

TEST_F(Tubs, TheConstantIsTheTrainingSetsMean) {
  const TrainingData data =
      load_training_data({{write_tub(folder, "tub", 3)}, model, MemoryBudget()}, 0.3, {});
  EXPECT_DOUBLE_EQ(constant_loss(model, data),
                   std::pow((steering_of(0) + steering_of(1)) / 2 - steering_of(2), 2));
}

}  // namespace
}  // namespace enginebench::test
