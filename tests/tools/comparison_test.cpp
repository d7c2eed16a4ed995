#include "tools/results/comparison.h"

#include <gmock/gmock.h>

namespace enginebench {
namespace {

Json bench_result_with(const std::string& changes) {
  Json run = Json::parse(R"({"schema_version": 1, "command": "bench", "version": "0.1.0",
    "model": "alexnet", "image_size": [227, 227], "parameters": 61842345, "batch_size": 32,
    "replicas": 1, "device": "cpu", "isa": "avx2", "threads": 4, "precision": "fp32", "seed": 1,
    "optimizer": "sgd", "init_learning_rate": 0.005, "weight_decay": 4e-5, "gradient_clip": 0.0,
    "dropout": 0.5, "synthetic": true, "distortions": false, "forward_only": false,
    "interrupted": false, "num_batches": 2, "losses": [7.2, 7.1], "images_per_sec": 50})");
  run.update(Json::parse("{" + changes + "}"));
  return run;
}

// All in one text, which is empty if there are none.
std::string mismatches_of(const Json& a, const Json& b) {
  RunGroups sides[2];
  add_runs(a, "a", sides[0]);
  add_runs(b, "b", sides[1]);
  std::string text;
  for (const std::string& each : compare_groups(sides[0], sides[1], false, 0.05).mismatches)
    text += each + "\n";
  return text;
}

TEST(DifferentWork, IsNamedWhicheverSideDidIt) {
  const std::pair<const char*, const char*> changes[] = {
      {R"("model": "vgg11")", "model is"},
      {R"("image_size": [99, 99])", "image_size is"},
      {R"("crop": [9, 0, 0, 0])", "crop is"},
      {R"("parameters": 57000000)", "number of parameters is"},
      {R"("batch_size": 64)", "batch_size is"},
      {R"("forward_only": true)", "forward_only is"},
      {R"("synthetic": false)", "synthetic is"},
      {R"("distortions": true)", "distortions is"},
      {R"("optimizer": "adam")", "optimizer is"},
      {R"("dropout": 0.0)", "dropout is"},
      {R"("weight_decay": 0)", "weight_decay is"},
      {R"("gradient_clip": 1.5)", "gradient_clip is"},
      {R"("interrupted": true)", "was interrupted"},
      {R"("losses": [7.2, null])", "not finite"}};
  const Json usual = bench_result_with("");
  for (const auto& [change, words] : changes) {
    EXPECT_THAT(mismatches_of(usual, bench_result_with(change)), testing::HasSubstr(words));
    EXPECT_THAT(mismatches_of(bench_result_with(change), usual), testing::HasSubstr(words));
  }
  EXPECT_THAT(mismatches_of(bench_result_with(R"("forward_only": true)"),
                            bench_result_with(R"("forward_only": true, "top_1_accuracy": 0.5)")),
              testing::HasSubstr("eval is false in A and true in B"));
}

TEST(DifferentWork, IsNotWhatPeopleCompareOnPurpose) {
  for (const char* change :
       {R"("device": "gpu", "precision": "fp16", "fp16_loss_scale": 128)",
        R"("isa": "sse41", "threads": 1, "version": "0.2.0")", R"("replicas": 4)",
        R"("replicas": 4, "batch_size": 8)", R"("seed": 2, "num_batches": 900)",
        R"("init_learning_rate": 0.1, "dropout": 0.2, "weight_decay": 1e-4)"})
    EXPECT_EQ(mismatches_of(bench_result_with(""), bench_result_with(change)), "") << change;
  EXPECT_EQ(mismatches_of(bench_result_with(R"("forward_only": true)"),
                          bench_result_with(R"("forward_only": true, "dropout": 0)")),
            "");
  const Json diverged = bench_result_with(R"("losses": [null])");
  EXPECT_EQ(mismatches_of(diverged, diverged), "");
}

TEST(DifferentWork, IsFoundInLogs) {
  const auto log = [](const std::string& dataset, const std::string& more = "") {
    const std::string header = "TensorFlow: 1.15\nModel: alexnet\nDataset: " + dataset +
                               "\nMode: BenchmarkMode.TRAIN\n  32 per device\n";
    return parse_result(header + "total images/sec: 50\n" + (more.empty() ? "" : header + more),
                        "log");
  };
  const Json usual = log("imagenet (synthetic)");
  EXPECT_EQ(mismatches_of(usual, bench_result_with("")), "");
  EXPECT_THAT(mismatches_of(usual, bench_result_with(R"("image_size": [99, 99])")),
              testing::HasSubstr("image_size is [227,227] in A"));
  EXPECT_THAT(mismatches_of(usual, log("imagenet")), testing::HasSubstr("synthetic is"));
  EXPECT_THAT(mismatches_of(usual, log("cifar10 (synthetic)")), testing::HasSubstr("dataset is"));
  const Json crashed = log("imagenet (synthetic)", "Killed\n");
  EXPECT_THAT(mismatches_of(usual, crashed), testing::HasSubstr("failed in a repeat of B"));
  EXPECT_EQ(mismatches_of(crashed, usual), "");
}

TEST(MissingRows, CountAgainstBOnly) {
  // A row for each thread count, which has a run unless its status is empty.
  const auto sweep = [](const std::vector<std::string>& statuses) {
    Json result = {{"command", "sweep"}, {"rows", Json::array()}, {"runs", Json::array()}};
    for (const std::string& status : statuses) {
      const std::string id = std::to_string(result["rows"].size() + 1);
      result["rows"].push_back({{"id", id},
                                {"flags", {{"threads", id}}},
                                {"status", status.empty() ? "failed" : status},
                                {"reason", "it was killed"}});
      if (status.empty()) continue;
      result["runs"].push_back(
          bench_result_with(fmt::format(R"("threads": {0}, "row": "{0}")", id)));
    }
    return result;
  };
  const Json whole = sweep({"done", "done"});
  for (const Json& lacking : {sweep({"done"}), sweep({"done", ""})}) {
    EXPECT_EQ(mismatches_of(whole, lacking),
              "alexnet threads=2 ran in A, but failed or is missing in B\n");
    EXPECT_EQ(mismatches_of(lacking, whole), "");
    EXPECT_EQ(mismatches_of(lacking, lacking), "");
  }
  EXPECT_EQ(mismatches_of(whole, sweep({"done", "failed"})),
            "alexnet threads=2 failed in a repeat of B: it was killed\n");
  EXPECT_THAT(mismatches_of(whole, sweep({"done", "unfinished"})),
              testing::HasSubstr("did not finish it"));
}

}  // namespace
}  // namespace enginebench
