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
