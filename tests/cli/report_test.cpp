#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Report : public testing::Test {
 protected:
  void SetUp() override {
    const std::string digits = "--data_dir=" + write_digits(folder, 40);
    const std::string weights = folder.path("weights");
    for (const Words& command : std::vector<Words>{
             {"bench", "--device=cpu", "--model=boston_mlp", "--num_batches=3000", "--profile"},
             {"train", "--device=cpu", digits, "--epochs=3", "--save=" + weights},
             {"eval", "--device=cpu", digits, "--checkpoint=" + weights},
             {"sweep", "--device=cpu,gpu", "--model=boston_mlp", "--num_batches=9", "--repeats=2"},
             {"compare", folder.path("sweep"), folder.path("sweep")},
             {"models"}}) {
      files.push_back(folder.write(command[0], run_json(command).dump()));
    }
    files.push_back(folder.write("doctor", read_file(SOURCE_DIR "/tests/fixtures/doctor_v1.json")));
    files.push_back(folder.write("score", read_file(SOURCE_DIR "/tests/fixtures/score_v1.json")));
  }

  Outcome report() const { return run(Words{"report", "--output=" + folder.path("page")} + files); }

  TemporaryFolder folder;
  Words files;
};

TEST_F(Report, DrawsEveryKindOfResultAndLoadsNothing) {
  ASSERT_EQ(report().exit_code, 0);
  const std::string page = read_file(folder.path("page"));
  for (const char* part :
       {"Step times", "The slowest operations", "Validation accuracy", "class=\"interval\"",
        "no GPU is usable", "speed over A", "info: no_gpu", "resnet152_v2", "accuracy: "})
    EXPECT_THAT(page, HasSubstr(part));
  for (const char* part : {"<script", "src=", "href=", "url(", "nan", "inf\""})
    EXPECT_THAT(page, Not(HasSubstr(part)));
}

void plant_markup(json& value) {
  if (value.is_string()) value = value.get<std::string>() + "\"'><planted>";
  if (!value.is_structured()) return;
  for (json& part : value) plant_markup(part);
}

TEST_F(Report, TextFromFilesStaysText) {
  for (std::string& file : files) {
    json result = json::parse(read_file(file));
    const json command = result["command"];
    plant_markup(result);
    result["command"] = command;
    result["<planted>"] = 1;
    file = folder.write("<planted>" + command.get<std::string>(), result.dump());
  }
  ASSERT_EQ(report().exit_code, 0);
  EXPECT_THAT(read_file(folder.path("page")),
              testing::AllOf(Not(HasSubstr("<planted")), HasSubstr("&#34;&#39;&#62;&#60;planted")));
}

TEST_F(Report, ARooflineSaysWhatLimitsEachLayer) {
  json run = json::parse(read_file(files[0]));
  EXPECT_GT(run.at("roofline").at("gflops"), 0);
  EXPECT_GT(run.at("roofline").at("gb_per_sec"), 0);
  run["roofline"] = {{"gflops", 100}, {"gb_per_sec", 10}};
  const auto layer = [](const char* name, double seconds, double flops, double bytes) {
    return json{{"layer", name},      {"op", "op"},     {"kernel", ""},
                {"seconds", seconds}, {"flops", flops}, {"bytes", bytes}};
  };
  run["profile"] = {layer("wide", 0.5, 4e10, 1e8), layer("thin", 0.3, 1e9, 2e9),
                    layer("tiny", 0.2, 1e3, 1e3)};
  files = {folder.write("run", run.dump())};
  ASSERT_EQ(report().exit_code, 0);
  for (const char* part : {"wide op (arithmetic)", "thin op (memory)", "tiny op (neither)",
                           "50% is limited by arithmetic, 30% by memory"})
    EXPECT_THAT(read_file(folder.path("page")), HasSubstr(part));
}

TEST(ReportOfAFleet, NamesItsOutliersFirst) {
  const TemporaryFolder folder;
  Words command{"report", "--output=" + folder.path("page")};
  json score = json::parse(read_file(SOURCE_DIR "/tests/fixtures/score_v1.json"));
  const auto add = [&](const char* label, const char* day, double figure,
                       const char* cpu = "a CPU") {
    score.update({{"label", label},
                  {"date", std::string(day) + "T00:00:00Z"},
                  {"training_score", figure},
                  {"training_score_low", 0.98 * figure},
                  {"training_score_high", 1.02 * figure}});
    score["host"]["cpu"] = cpu;
    command.push_back(folder.write(std::to_string(command.size()), score.dump()));
  };
  add("node1", "2026-03-01", 100);
  add("node2", "2026-03-01", 104);
  add("node3", "2026-03-01", 70);
  add("node4", "2026-03-01", 100);
  add("board", "2026-03-01", 8, "another CPU");
  add("board", "2026-02-01", 10, "another CPU");
  ASSERT_EQ(run(command).exit_code, 0);
  const std::string page = read_file(folder.path("page"));
  const std::string summary = page.substr(0, page.find("<h3>"));
  EXPECT_THAT(summary, HasSubstr("6 results, from 2026-02-01 to 2026-03-01"));
  EXPECT_THAT(summary,
              HasSubstr("node3 is 30% slower than the median of 4 with the same hardware"));
  EXPECT_THAT(summary, HasSubstr("board is 20% slower than it was before ("));
  EXPECT_THAT(summary, Not(testing::ContainsRegex("node[124] is|board is 9")));
  EXPECT_THAT(page, HasSubstr("Score for training, suite 1, by date"));
}

TEST(ReportOfAFleet, TellsFilesOfOneNameApartAndOtherWorkFromASlowHost) {
  const TemporaryFolder folder;
  json result = run_json({"--device=cpu", "--model=mlp", "--num_batches=1"});
  Words command{"report", "--output=" + folder.path("page")};
  for (const auto& [host, rate, parameters] :
       {std::tuple("a", 100, 5), {"b", 100, 5}, {"c", 50, 5}, {"d", 1, 500}}) {
    result.update({{"images_per_sec", rate}, {"parameters", parameters}});
    command.push_back(folder.write(std::string(host) + "/out/result.json", result.dump()));
  }
  ASSERT_EQ(run(command).exit_code, 0);
  EXPECT_THAT(
      read_file(folder.path("page")),
      testing::AllOf(HasSubstr("c/out/result is 50% slower"), Not(HasSubstr("d/out/result is"))));
}

TEST_F(Report, ADamagedFileIsNamedAndTheOldPageStays) {
  folder.write("page", "old");
  files.push_back(
      folder.write("damaged", R"({"schema_version": 1, "command": "sweep", "rows": [3]})"));
  const Outcome outcome = report();
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("damaged is not as enginebench wrote it"));
  EXPECT_EQ(read_file(folder.path("page")), "old");
}

}  // namespace
}  // namespace enginebench::test
