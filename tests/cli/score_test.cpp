#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class ScoreCommand : public testing::Test {
 protected:
  // A real score, as if its host had been that many times as fast.
  std::string scaled(double factor, const json& changes = json::object()) const {
    json score = json::parse(read_file(SOURCE_DIR "/tests/fixtures/score_v1.json"));
    for (json& round : score.at("training_score_rounds")) round = factor * round.get<double>();
    score.update(changes);
    return folder.write(std::to_string(factor) + std::to_string(changes.size()), score.dump());
  }

  TemporaryFolder folder;
};

TEST_F(ScoreCommand, ScoresWithTheBaselinesSettingsAndFailsItsGate) {
  SKIP_IF_SANITIZED();
  const json here = run_json({"--device=cpu", "--num_batches=1"});
  const std::string baseline = scaled(
      1e6, {{"isa", here.at("isa")}, {"threads", here.at("threads")}, {"pin_threads", "off"}});
  const Outcome outcome = run({"score", "--baseline=" + baseline, "--fail_if_slower=5",
                               "--repeats=2", "--label=now", "--memory_limit=2G", "--json=-"});
  ASSERT_EQ(outcome.exit_code, 1) << outcome.err;
  const json result = json::parse(outcome.out);
  EXPECT_EQ(result.at("pin_threads"), "off");
  EXPECT_EQ(result.at("label"), "now");
  EXPECT_TRUE(result.at("verified"));
  EXPECT_LT(result.at("peak_memory_bytes"), int64_t{2} << 30);
  EXPECT_EQ(result.at("gate").at("passed"), false);
  for (const std::string key : {"training_score", "inference_score"}) {
    EXPECT_LT(result.at(key + "_low"), result.at(key));
    EXPECT_LT(result.at(key), result.at(key + "_high"));
  }
  for (const json& part : result.at("parts")) {
    EXPECT_GT(part.at("share_of_ceiling"), 0);
    EXPECT_GT(part.at("largest_error"), 0);
  }
  EXPECT_THAT(outcome.err, HasSubstr(result.at("verdict")));
}

TEST_F(ScoreCommand, TwoFilesAreComparedByTheirScores) {
  const Outcome slower = run({"compare", scaled(1), scaled(0.5, {{"label", "a|b"}}),
                              "--fail_if_slower=5", "--format=markdown"});
  EXPECT_EQ(slower.exit_code, 1);
  for (const char* part :
       {"| training_score |", "| 0.500 |", "| B | a\\|b |", "The gate fails, decided"})
    EXPECT_THAT(slower.out, HasSubstr(part));
  const Outcome other_suite =
      run({"compare", scaled(1), scaled(1, {{"suite_version", 2}}), "--fail_if_slower=5"});
  EXPECT_EQ(other_suite.exit_code, 1);
  EXPECT_THAT(other_suite.err, HasSubstr("suite_version is 1 in A and 2 in B"));
}

TEST_F(ScoreCommand, ThePhoronixProfileFindsTheFiguresThatWePrint) {
  const auto in_profile = [&](const Words& command) {
    return Process(Words{"env", "-C", folder.path(), "HOME=" + folder.path(), "LOG_FILE=log",
                         "PATH=" + program_path().parent_path().string() + ":/usr/bin:/bin"} +
                   command)
        .finish()
        .exit_code;
  };
  ASSERT_EQ(in_profile({"sh", SOURCE_DIR "/tools/phoronix/enginebench-1.0.0/install.sh"}), 0);
  in_profile({"./enginebench", "--num_batches=3", "--device=cpu"});
  EXPECT_THAT(read_file(folder.path("log")),
              testing::ContainsRegex("\nResult: [0-9]+\\.[0-9]+\n$"));
  in_profile({"./enginebench", "training_score", "--device=gpu"});
  EXPECT_EQ(read_file(folder.path("test-exit-status")), "3\n");
  EXPECT_THAT(read_file(folder.path("log")), testing::Not(HasSubstr("Result:")));
}

TEST_F(ScoreCommand, WhatCannotBeJudgedIsRefusedBeforeAnyWork) {
  for (const auto& [flags, cause] : std::vector<std::pair<Words, std::string>>{
           {{"--fail_if_slower=5"}, "needs a --baseline"},
           {{"--model=gpt2"}, "--model is a flag of"},
           {{"--baseline=" SOURCE_DIR "/tests/fixtures/doctor_v1.json"}, "is no result of score"},
           {{"--baseline=" + scaled(1, {{"suite_version", 0}})}, "another version of the suite"},
           {{"--baseline=" + scaled(2, {{"training_score", nullptr}})}, "holds no score"},
           {{"--baseline=" + scaled(6, {{"busy_host", true}}), "--fail_if_slower=5"},
            "taken on a busy host"},
           {{"--baseline=" + scaled(5, {{"inference_score_rounds", json::array()}})},
            "has no inference_score_rounds"},
           {{"--baseline=" + scaled(3), "--json=" + scaled(3)}, "would overwrite"},
           {{"--baseline=" + scaled(4, {{"training_score_rounds", {5}}}), "--fail_if_slower=5"},
            "has a single run"}}) {
    const Outcome outcome = run(Words{"score"} + flags);
    EXPECT_EQ(outcome.exit_code, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace enginebench::test
