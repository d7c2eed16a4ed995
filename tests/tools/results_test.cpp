#include <random>

#include "tests/support/errors.h"
#include "tools/results/result_file.h"
#include "tools/results/statistics.h"
#include "tools/results/table.h"

namespace enginebench {
namespace {

using Rates = std::vector<double>;

TEST(Statistics, IntervalsAreStudentsOnTheLogarithms) {
  // The logarithms are 0, 0.1 and 0.2, whose mean has a standard error of 0.1 / sqrt(3).
  const Rates rates{1, std::exp(0.1), std::exp(0.2)};
  EXPECT_NEAR(std::log(estimate_rate(rates).interval->high), 0.1 + 4.303 * 0.1 / std::sqrt(3),
              1e-9);
  // Two such samples have four degrees of freedom.
  EXPECT_NEAR(std::log(unpaired_ratio(rates, rates).interval->high),
              2.776 * 0.1 * std::sqrt(2.0 / 3), 1e-9);
  EXPECT_FALSE(unpaired_ratio(rates, Rates{2}).interval);
}

TEST(Statistics, IntervalsHoldTheTruthNineteenTimesInTwenty) {
  std::mt19937 random(1);
  std::lognormal_distribution<double> noise(0, 0.1);
  for (const int runs : {3, 12}) {
    int paired = 0;
    int unpaired = 0;
    for (int trial = 0; trial < 4000; ++trial) {
      Rates a(runs);
      Rates b(runs);
      for (int i = 0; i < runs; ++i) a[i] = noise(random), b[i] = 2 * noise(random);
      const auto holds = [](const Estimate& ratio) {
        return ratio.interval->low < 2 && ratio.interval->high > 2 ? 1 : 0;
      };
      paired += holds(paired_ratio(a, b));
      unpaired += holds(unpaired_ratio(a, b));
    }
    EXPECT_NEAR(paired, 3800, 45);
    EXPECT_GE(unpaired, 3755);
  }
}

TEST(Statistics, PairsCancelADrift) {
  const Rates a{100, 50, 200, 80};
  const Rates b{120, 61, 239, 96};
  EXPECT_EQ(verdict_on(paired_ratio(a, b), 0.05), SpeedVerdict::faster);
  EXPECT_EQ(verdict_on(unpaired_ratio(a, b), 0.05), SpeedVerdict::inconclusive);
}

TEST(Statistics, SameNeedsEvidenceToo) {
  EXPECT_EQ(verdict_on({1.02, {{1.01, 1.03}}}, 0.05), SpeedVerdict::same);
  EXPECT_EQ(verdict_on({1, {{0.9, 1.1}}}, 0.05), SpeedVerdict::inconclusive);
  EXPECT_EQ(verdict_on({0.9, {{0.85, 0.96}}}, 0.05), SpeedVerdict::slower);
  EXPECT_EQ(verdict_on({0.5}, 0.05), SpeedVerdict::inconclusive);
}

TEST(Tables, KeepTextAsText) {
  const Table table{{"a", "b"}, {{"=cmd()", "-1.5"}, {"x,\"y\"|<b>\x1b\n", " @sum"}}};
  EXPECT_EQ(as_csv(table), "a,b\n'=cmd(),-1.5\n\"x,\"\"y\"\"|<b>  \",' @sum");
  EXPECT_THAT(as_markdown(table), testing::HasSubstr("| x,\"y\"\\|\\<b\\>   |"));
  EXPECT_EQ(as_text(table).find('\x1b'), std::string::npos);
}

constexpr const char* kOldLog =
    "\xEF\xBB\xBFTensorFlow:  1.5\r\nModel:       resnet50\r\nMode:        forward-only\r\n"
    "Batch size:  512 global\r\n             256.0 per device\r\nDevices:     ['/gpu:0', "
    "'/gpu:1']\r\n"
    "Step\tImg/sec\tloss\r\n10\timages/sec: 133.2 +/- 2.3 (jitter = 7.3)\t7.593\r\ntotal "
    "images/sec: 133.81\r\n";

TEST(Logs, OldOnesAreReadRunByRun) {
  const Json runs = parse_result(std::string(kOldLog) + (kOldLog + 3), "log").at("runs");
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(nlohmann::json(runs[1]),
            nlohmann::json::parse(R"({"model": "resnet50", "forward_only": true,
    "batch_size": 256, "device": "gpu", "replicas": 2, "loss_steps": [10], "losses": [7.593],
    "version": "TensorFlow 1.5", "images_per_sec": 133.81})"));
}

TEST(Logs, TheRanksOfOneRunAreNoRepeats) {
  const Json result = parse_result(
      "[1,0]<stdout>:Model:  vgg16\n[1,1]<stdout>:Model:  vgg16\n"
      "[1,0]<stdout>:total images/sec: 400.0\n[1,1]<stdout>:total images/sec: 400.1\n",
      "log");
  EXPECT_EQ(result.at("runs").size(), 1U);
}

TEST(ResultFiles, BadOnesSayWhatIsWrong) {
  const std::pair<std::string, const char*> files[] = {
      {"", "neither a JSON result nor a log"},
      {"Model: vgg16\n1\timages/sec: 3", "did not finish"},
      {"total images/sec: nan", "did not finish"},
      {R"({"schema_version": 1, "comm)", "cut off or damaged"},
      {"{\"a\":" + std::string(100000, '['), "levels of nesting"},
      {"{}", "no result of enginebench"},
      {R"({"schema_version": 2, "command": "bench"})", "use a newer enginebench"},
      {R"({"schema_version": 1, "command": 4})", "not as enginebench wrote it"}};
  for (const auto& file : files)
    EXPECT_THAT([&] { parse_result(file.first, "a"); }, test::fails_with(file.second));
}

TEST(ResultFiles, HoldNoFolders) {
  EXPECT_EQ(without_folders("no /home/a/lib.so (/b/c: bad), 3 GB/s /"),
            "no lib.so (c: bad), 3 GB/s ");
}

}  // namespace
}  // namespace enginebench
