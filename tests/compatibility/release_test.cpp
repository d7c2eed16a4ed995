// What version 0.1.0 wrote still opens, and what it accepted and printed still holds.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/names.h"
#include "runtime/files/text.h"
#include "tests/support/program.h"
#include "tools/cli/arguments.h"

namespace enginebench::test {
namespace {

constexpr const char* kRelease = SOURCE_DIR "/tests/fixtures/v0.1.0/";

std::vector<Words> lines_of_release(const std::string& name) {
  std::vector<Words> all;
  const std::string text = read_file(kRelease + name);
  for (Lines lines(text); const auto line = lines.next();) {
    const std::vector<std::string_view> words = split(*line, ' ');
    all.emplace_back(words.begin(), words.end());
  }
  return all;
}

// Every key must still be there with its type, and what does not depend on the host with its value.
void expect_to_keep(const nlohmann::json& then, const nlohmann::json& now, const std::string& where,
                    bool same_value = false) {
  static const Words same_on_every_host = {
      "accuracy", "batch_size",     "best_epoch",      "classes",        "command",
      "crop",     "donkey_type",    "car_settings",    "epoch",          "examples",
      "loss",     "losses",         "model",           "models",         "num_batches",
      "outputs",  "parameters",     "predictions",     "schema_version", "top_1_accuracy",
      "val_loss", "train_examples", "skipped_records", "ratio",          "validation_examples"};
  static const Words may_be_empty = {"warnings", "gpus", "cpu_quota", "straggler", "libraries"};
  if (then.is_null()) return;
  ASSERT_STREQ(now.type_name(), then.type_name()) << where;
  if (then.is_object()) {
    for (const auto& [key, value] : then.items()) {
      const std::string inner = (where + '.').append(key);
      ASSERT_TRUE(now.contains(key)) << inner;
      if (std::ranges::count(may_be_empty, key) == 0)
        expect_to_keep(value, now[key], inner,
                       same_value || std::ranges::count(same_on_every_host, key) > 0);
    }
  } else if (then.is_array()) {
    // Other lists, such as a profile, may change in length.
    const bool is_fixed = same_value || where.ends_with(".epochs");
    ASSERT_TRUE(is_fixed ? now.size() == then.size() : then.empty() || !now.empty()) << where;
    for (size_t i = 0; i < (is_fixed ? then.size() : std::min<size_t>(then.size(), 1)); ++i)
      expect_to_keep(then[i], now[i], where, same_value);
  } else if (same_value && then.is_number()) {
    EXPECT_NEAR(now.get<double>(), then.get<double>(), 2e-5) << where;
  } else if (same_value) {
    EXPECT_EQ(now, then) << where;
  }
}

class Release : public testing::Test {
 protected:
  // Returns the wrapper that runs a command in a new copy of the files.
  Words unpacked() const {
    std::filesystem::remove_all(folder.path("copy"));
    std::filesystem::copy(kRelease, folder.path("copy"), std::filesystem::copy_options::recursive);
    EXPECT_EQ(Process({"gunzip", "-r", folder.path("copy")}).finish().exit_code, 0);
    return {"env", "--chdir=" + folder.path("copy")};
  }

  TemporaryFolder folder;
};

TEST_F(Release, ItsCommandsOnItsCheckpointsGiveItsKeysAndNumbers) {
  const std::vector<Words> commands = lines_of_release("commands.txt");
  ASSERT_EQ(commands.size(), 17U);
  for (const Words& line : commands) {
    expect_to_keep(nlohmann::json::parse(read_file(kRelease + ("results/" + line[0] + ".json"))),
                   run_json({line.begin() + 1, line.end()}, unpacked()), line[0]);
  }
}

TEST_F(Release, ItsResultsAreReportedAndCompared) {
  const Words in_copy = unpacked();
  Words report{"report"};
  for (const char* name : {"resume_bench", "bench_replicas", "resume_houses", "resume_pilot",
                           "sweep", "compare", "doctor"})
    report.push_back(std::string("results/") + name + ".json");
  EXPECT_EQ(run_json(report, in_copy).at("files"), 7);
  EXPECT_THAT(
      read_file(folder.path("copy/report.html")),
      testing::AllOf(testing::HasSubstr("boston_mlp"), testing::HasSubstr("donkey_linear")));

  const std::string bench = kRelease + std::string("results/resume_bench.json");
  const auto row = run_json({"compare", bench, bench}).at("comparisons").at(0);
  EXPECT_DOUBLE_EQ(row.at("a").at("images_per_sec"),
                   nlohmann::json::parse(read_file(bench)).at("images_per_sec"));
}

TEST_F(Release, ItsTrainedWeightsAreNotReplacedByNoise) {
  const Outcome outcome = run({"--model=boston_mlp", "--save=houses.safetensors"}, unpacked());
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, testing::HasSubstr("was trained on data"));
}

TEST_F(Release, ItsFlagsAreAcceptedByTheSameCommands) {
  const std::vector<Words> flags = lines_of_release("flags.txt");
  ASSERT_GT(flags.size(), 200U);
  for (const Words& line : flags) {
    for (const std::string_view command : cli::kCommandNames) {
      if (line[1] != "all" && std::ranges::count(line, command) == 0) continue;
      const std::array<std::string_view, 3> arguments = {command, line[0], "--help"};
      EXPECT_NO_THROW(cli::parse_arguments(arguments)) << command << ' ' << line[0];
    }
  }
}

}  // namespace
}  // namespace enginebench::test
