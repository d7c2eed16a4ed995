#include "tools/score/scorecard.h"

#include <gmock/gmock.h>

#include "tools/results/batch_search.h"
#include "tools/results/regression_gate.h"
#include "tools/score/measured_hosts.h"

namespace enginebench::score {
namespace {

// The training parts run at 1, 10, 100 and so on times `speed`, and inference takes 4 ms.
std::vector<Json> round_at(double speed, size_t busy_runs = 0) {
  std::vector<Json> runs;
  for (size_t i = 0; i < kParts.size(); ++i) {
    runs.push_back({{"images_per_sec", speed * std::pow(10, i)},
                    {"latency_ms", {{"median", 4}}},
                    {"flops_per_image", 1e9},
                    {"peak_memory_bytes", 1},
                    {"warnings", Json::array()}});
    if (i < busy_runs) runs.back()["warnings"].push_back({{"id", "cpu_contention"}});
  }
  return runs;
}

TEST(Scorecard, ScoresAreGeometricMeansWithIntervalsOverTheRounds) {
  Scorecard card(std::vector<Verdict>(kParts.size()));
  card.add_round(round_at(1));
  card.add_round(round_at(4));
  const Json result = card.to_json(8);
  EXPECT_NEAR(result.at("training_score"), 200, 1e-9);
  EXPECT_NEAR(result.at("training_score_high"), 200 * std::pow(2, 12.706), 1e-3);
  EXPECT_NEAR(result.at("inference_score"), 250, 1e-9);
  EXPECT_NEAR(result.at("parts")[0].at("share_of_ceiling"), 0.25, 1e-9);
}

TEST(Scorecard, OneWrongPartLeavesNoFigure) {
  std::vector<Verdict> checks(kParts.size());
  checks[7] = {1e-3, 5e-5, "layer1 conv"};
  Scorecard card(checks);
  card.add_round(round_at(1));
  const Json result = card.to_json(8);
  EXPECT_TRUE(result.at("training_score").is_null() && result.at("inference_score").is_null());
  EXPECT_TRUE(parts_table(result).rows.empty());
  EXPECT_THAT(
      score_lines(result),
      testing::ElementsAre(testing::HasSubstr("inference of resnet18, layer1 conv is off")));
}

TEST(Scorecard, OneGlimpseOfOtherWorkIsNoBusyHost) {
  Scorecard card(std::vector<Verdict>(kParts.size()));
  card.add_round(round_at(1, 1));
  EXPECT_FALSE(card.met_other_work());
  card.add_round(round_at(1, 4));
  EXPECT_TRUE(card.met_other_work());
}

TEST(Scorecard, AHostStandsAmongThoseOfItsSuiteAndEachHasASource) {
  Json result = {
      {"suite_version", kSuiteVersion}, {"training_score", 1e-3}, {"inference_score", 1}};
  const Table table = standing_of(result);
  ASSERT_GT(table.rows.size(), 1);
  EXPECT_EQ(table.rows.back().front(), ">");
  for (const Table::Row& row : table.rows) EXPECT_FALSE(row.back().empty());
  result["suite_version"] = 0;
  EXPECT_EQ(standing_of(result).rows.size(), 1);
}

TEST(Gate, IsDecidedOnlyByIntervalsThatClearTheLimit) {
  const auto verdict = [](const std::vector<std::pair<double, double>>& ratios_and_highs) {
    Json list;
    for (const auto& [ratio, high] : ratios_and_highs)
      list.push_back({{"ratio", ratio}, {"ci_high", high}});
    return gate_verdict(list, 5);
  };
  EXPECT_EQ(verdict({{0.99, 1.01}}), GateVerdict::passed);
  EXPECT_EQ(verdict({{0.90, 0.92}}), GateVerdict::failed);
  EXPECT_EQ(verdict({{0.90, 0.945}}), GateVerdict::undecided);  // by the wider interval
  EXPECT_EQ(verdict({{0.99, 1.01}, {1.0, 1.2}}), GateVerdict::undecided);
  EXPECT_EQ(verdict({{1.0, 1.2}, {0.90, 0.92}}), GateVerdict::failed);
}

TEST(BatchSearch, EndsPastThePeakOrAtTheMemorysEdge) {
  const auto peaked = try_batches(
      [](int64_t batch) { return std::optional(batch <= 16 ? static_cast<double>(batch) : 15); });
  EXPECT_EQ(fastest_batch(peaked), 16);
  EXPECT_EQ(peaked.back().batch, 64);
  EXPECT_EQ(fastest_batch(try_batches([](int64_t batch) {
              return batch <= 100 ? std::optional(static_cast<double>(batch)) : std::nullopt;
            })),
            96);
}

}  // namespace
}  // namespace enginebench::score
