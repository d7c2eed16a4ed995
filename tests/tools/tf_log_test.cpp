// The logs are invented, in the forms that the branches of tf_cnn_benchmarks print.
#include "core/names.h"
#include "tests/support/errors.h"
#include "tools/results/run_groups.h"

namespace enginebench {
namespace {

// What one process prints.
struct PrintedLog {
  std::string mode = "training";
  int global_batch = 64;
  std::string devices = "'/gpu:0'";
  std::string variables = "parameter_server";
  double step_rate = 200;
  double total = 199.5;
  std::string last_loss = "7.500";

  std::string header() const {
    return fmt::format(
        "TensorFlow:  1.13\nModel:       vgg16\nDataset:     imagenet (synthetic)\nMode:        "
        "{}\nBatch size:  {} global\n             64 per device\nDevices:     [{}]\nVariables:   "
        "{}\n==========\n",
        mode, global_batch, devices, variables);
  }
  std::string steps() const {
    return fmt::format(
        "1\timages/sec: {0:.1f} +/- 0.0 (jitter = 0.0)\t7.900\n"
        "10\timages/sec: {0:.1f} +/- 0.3 (jitter = 0.8)\t{1}\n",
        step_rate, last_loss);
  }
  std::string end() const { return fmt::format("----\ntotal images/sec: {:.2f}\n----\n", total); }
  std::string body() const { return steps() + end(); }
  std::string whole() const { return header() + body(); }
};

PrintedLog horovod_rank(int rank, double total = 600) {
  return {.global_batch = 192,
          .devices = "'horovod/gpu:0', 'horovod/gpu:1', 'horovod/gpu:2'",
          .variables = "horovod",
          .total = total + 0.03 * rank};
}

PrintedLog distributed_worker(int task, int global_batch) {
  return {
      .global_batch = global_batch,
      .devices = fmt::format("'/job:worker/task:{0}/gpu:0', '/job:worker/task:{0}/gpu:1'", task),
      .total = 400.0 - 9 * task};
}

// Three ranks, line by line or one after the other. In `tag`, {} stands for the rank.
std::string horovod_job(const char* tag, bool has_header, bool is_interleaved, double total) {
  std::map<std::pair<int, int>, std::string> lines;
  for (int rank = 0; rank < 3; ++rank) {
    const PrintedLog log = horovod_rank(rank, total);
    const std::string text = has_header ? log.whole() : log.body();
    int number = 0;
    for (const std::string_view line : split(text, '\n')) {
      lines[is_interleaved ? std::pair(number, rank) : std::pair(rank, number)] =
          fmt::format(fmt::runtime(tag), rank) + std::string(line) + "\n";
      ++number;
    }
  }
  std::string text;
  for (const auto& line : lines) text += line.second;
  return text;
}

Json runs_in_log(const std::string& text) { return parse_result(text, "log").at("runs"); }

std::string remarks_on_log(const std::string& text) {
  return Json(remarks_on(parse_result(text, "log"))).dump();
}

TEST(TfLogs, ModesAreReadInEverySpelling) {
  const std::tuple<const char*, bool, const char*> modes[] = {
      {"training", false, ""},
      {"BenchmarkMode.TRAIN", false, ""},
      {"forward-only", true, ""},
      {"forward only", true, ""},
      {"BenchmarkMode.FORWARD_ONLY", true, ""},
      {"evaluation", true, "eval"},
      {"BenchmarkMode.EVAL", true, "eval"},
      {"training + evaluation", false, "eval_during_training"},
      {"BenchmarkMode.TRAIN_AND_EVAL", false, "eval_during_training"}};
  for (const auto& [mode, forward_only, flag] : modes) {
    const Json run = runs_in_log(PrintedLog{.mode = mode}.whole()).at(0);
    EXPECT_EQ(run.at("forward_only"), forward_only) << mode;
    for (const std::string key : {"eval", "eval_during_training"})
      EXPECT_EQ(run.contains(key), key == flag) << mode;
  }
  const PrintedLog both{.mode = "training + evaluation"};
  EXPECT_THAT([&] { runs_in_log(both.header() + both.steps()); },
              test::fails_with("training with evaluation, which prints no"));
}

TEST(TfLogs, WithoutAHeaderTheLinesShowTheMode) {
  const std::string total = PrintedLog().end();
  EXPECT_EQ(runs_in_log(PrintedLog().body())[0].at("forward_only"), false);
  const Json forward =
      runs_in_log("1 images/sec: 200.0 +/- 0.0 (jitter = 0.0) 0.000 0.000 0.016\n" + total)[0];
  EXPECT_EQ(forward.at("forward_only"), true);
  EXPECT_FALSE(forward.contains("losses"));
  EXPECT_EQ(
      runs_in_log("Accuracy @ 1 = 0.7 Accuracy @ 5 = 0.9 [64 examples]\n" + total)[0].at("eval"),
      true);
}

TEST(TfLogs, OtherToolsLinesAndColoursChangeNothing) {
  const PrintedLog log;
  const std::string others = "Model:   85\nModel:   Tesla V100\nCompute Mode: Default\n";
  EXPECT_EQ(runs_in_log(others + "\x1b[0m" + log.header() + others + log.steps() + others +
                        "\x1b[1;32mtotal images/sec:\u00A0199.50\x1b[0m\n" + others),
            runs_in_log(log.whole()));
}

TEST(TfLogs, TheRanksOfAJobAreOneRunHoweverTheyWerePrinted) {
  for (const char* tag : {"", "[1,{}]<stdout>:", "[1,{}][node:417]<stdout>: ", "[{}]<stdout>:",
                          "Mon May  4 10:00:00 2020[{}]<stdout>:", "[{}] ", " {}: "}) {
    for (const bool has_header : {false, true}) {
      for (const bool is_interleaved : {false, true}) {
        const std::string text = horovod_job(tag, has_header, is_interleaved, 600) +
                                 horovod_job(tag, has_header, is_interleaved, 600.1);
        SCOPED_TRACE(text);
        const Json runs = runs_in_log(text);
        ASSERT_EQ(runs.size(), 2U);
        EXPECT_EQ(runs[0].at("images_per_sec"), 600);
        EXPECT_EQ(runs[1].at("images_per_sec"), 600.1);
        EXPECT_EQ(runs[1].at("replicas"), 3);
        EXPECT_EQ(runs[1].at("loss_steps"), Json({1, 10}));
      }
    }
  }
}

TEST(TfLogs, ALateRankStaysInItsJob) {
  const PrintedLog log = horovod_rank(0);
  const std::string late = "10\timages/sec: 200.0 +/- 0.3 (jitter = 0.8)\t7.1\n" + log.end();
  EXPECT_EQ(runs_in_log(log.body() + late + late).size(), 1U);
}

TEST(TfLogs, RepeatsStayRepeats) {
  EXPECT_EQ(runs_in_log(PrintedLog().whole() + PrintedLog().whole()).size(), 2U);
  EXPECT_EQ(runs_in_log(PrintedLog().body() + PrintedLog().body()).size(), 2U);
  std::string of_rank_0;
  std::string totals;
  for (const double total : {600, 603, 598}) {
    of_rank_0 += horovod_rank(0, total).whole();
    totals += horovod_rank(0, total).end();
  }
  EXPECT_EQ(runs_in_log(of_rank_0).size(), 3U);
  EXPECT_EQ(runs_in_log(totals).size(), 3U);
  const std::string of_ranks = horovod_rank(0).end() + horovod_rank(1).end();
  EXPECT_EQ(runs_in_log(of_ranks).size(), 1U);
  EXPECT_THAT(remarks_on_log(of_ranks), testing::HasSubstr("2 totals count as one run"));
}

TEST(TfLogs, JobsOfOtherSizesAreToldApartWithoutHeaders) {
  const Json runs = runs_in_log(PrintedLog().body() + horovod_job("", false, true, 600));
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[0].at("replicas"), 1);
  EXPECT_EQ(runs[1].at("replicas"), 3);
  const Json tagged = runs_in_log(
      "[0] total images/sec: 200\n[1] total images/sec: 390\n[0] total images/sec: 390\n");
  ASSERT_EQ(tagged.size(), 2U);
  EXPECT_EQ(tagged[0].at("replicas"), 1);
  EXPECT_EQ(tagged[1].at("replicas"), 2);
}

TEST(TfLogs, CopiesThatRanSideBySideHaveTotalsOfTheirOwn) {
  const PrintedLog log;
  const std::string text = log.header() + log.header() + log.steps() + log.body() + log.end();
  ASSERT_EQ(runs_in_log(text).size(), 1U);
  EXPECT_EQ(runs_in_log(text)[0].at("replicas"), 1);
  EXPECT_THAT(remarks_on_log(text), testing::HasSubstr("2 processes ran side by side"));
}

TEST(TfLogs, AWorkersTotalIsTheWholeClusters) {
  // The oldest branches leave the other workers out of the global batch.
  for (const int global_batch : {256, 128}) {
    const PrintedLog first = distributed_worker(0, global_batch);
    const PrintedLog second = distributed_worker(1, global_batch);
    const std::string server = first.header() + "Running parameter server 0\n";
    EXPECT_EQ(runs_in_log(second.whole())[0].at("replicas"), 4);
    const Json joined = parse_result(first.whole() + second.whole() + server, "log");
    ASSERT_EQ(joined.at("runs").size(), 1U);
    EXPECT_EQ(joined["runs"][0].at("images_per_sec"), 400);
    EXPECT_TRUE(joined.at("unfinished").empty());

    RunGroups files;
    for (const PrintedLog& log : {first, second})
      add_runs(parse_result(log.whole() + log.whole(), "log"), "log", files);
    ASSERT_EQ(files.list.size(), 1U);
    EXPECT_THAT(files.list[0].rates, testing::ElementsAre(400, 400));
  }
}

TEST(TfLogs, AnEvaluationsTotalIsOneRanks) {
  PrintedLog log = horovod_rank(0, 500);
  log.mode = "evaluation";
  EXPECT_EQ(runs_in_log(log.header() + log.end())[0].at("images_per_sec"), 1500);
}

TEST(TfLogs, ALossThatIsNotFiniteIsKeptAndNamed) {
  for (const char* loss : {"nan", "-nan", "inf", "NaN\t0.000\t0.016"}) {
    const std::string text = PrintedLog{.last_loss = loss}.whole();
    EXPECT_EQ(runs_in_log(text)[0].at("losses"), Json({7.9, nullptr})) << loss;
    EXPECT_THAT(remarks_on_log(text), testing::HasSubstr("not finite (nan or inf) at step 10"));
  }
  PrintedLog second = distributed_worker(1, 256);
  second.last_loss = "nan";
  EXPECT_EQ(step_of_divergence(runs_in_log(distributed_worker(0, 256).whole() + second.whole())[0]),
            10);
  for (const char* loss : {"0.000", "81234567890123456789.000"}) {
    EXPECT_EQ(runs_in_log(PrintedLog{.last_loss = loss}.whole())[0].at("losses").size(), 2U);
    EXPECT_EQ(remarks_on_log(PrintedLog{.last_loss = loss}.whole()), "[]");
  }
}

TEST(TfLogs, ARunWithNoTotalIsNamedAndLendsNothingToTheNext) {
  const PrintedLog crashed{.last_loss = "nan"};
  const std::string text = crashed.header() + crashed.steps() + PrintedLog().whole();
  EXPECT_EQ(runs_in_log(text), runs_in_log(PrintedLog().whole()));
  EXPECT_THAT(remarks_on_log(text), testing::HasSubstr("vgg16 was started and printed no total"));
  EXPECT_EQ(runs_in_log(PrintedLog{.mode = "evaluation"}.header() + PrintedLog().whole()),
            runs_in_log(PrintedLog().whole()));
}

TEST(TfLogs, ATotalWithOtherSeparatorsIsNotGuessed) {
  for (const std::string total : {"1,234.50", "199,50", "1.234,50", "1 234.50"}) {
    EXPECT_THAT([&] { runs_in_log("\ntotal images/sec: " + total); },
                test::fails_with("line 2 of log has a separator"));
  }
}

}  // namespace
}  // namespace enginebench
