// Repeats, the search for a batch, reruns of a baseline, and traces.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"
#include "tests/support/skips.h"

namespace enginebench::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class BenchSeries : public testing::Test {
 protected:
  // Its runs are given these rates.
  std::string baseline(const std::vector<double>& rates) const {
    json result = run_json({"--device=cpu", "--model=lenet", "--image_size=20x24", "--batch_size=3",
                            "--optimizer=adam", "--adam_beta1=0.8", "--threads=1",
                            "--num_batches=4", "--repeats=" + std::to_string(rates.size())});
    for (size_t i = 0; i < rates.size(); ++i) result["runs"][i]["images_per_sec"] = rates[i];
    return "--baseline=" + folder.write("baseline", result.dump());
  }

  TemporaryFolder folder;
};

TEST_F(BenchSeries, RepeatsGiveAnIntervalOverWholeRuns) {
  const Outcome outcome = run({"--device=cpu", "--num_batches=5", "--repeats=3", "--label=my host",
                               "--json=" + folder.path("a")});
  const json result = json::parse(read_file(folder.path("a")));
  double product = 1;
  for (const json& each : result.at("runs")) product *= each.at("images_per_sec").get<double>();
  EXPECT_NEAR(result.at("images_per_sec").get<double>() / std::cbrt(product), 1, 1e-9);
  EXPECT_LT(result.at("images_per_sec_low"), result.at("images_per_sec"));
  EXPECT_EQ(result.at("label"), "my host");
  EXPECT_THAT(result.at("date"), testing::MatchesRegex("2...-..-..T..:..:..Z"));
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("\ntotal images/sec: [0-9.]+\n-{64}\nInterval: "));
  EXPECT_EQ(run_json({"compare", folder.path("a"), folder.path("a")})
                .at("comparisons")
                .at(0)
                .at("a")
                .at("runs")
                .size(),
            3);
  EXPECT_EQ(run({"--repeats=2", "--save=" + folder.path("weights")}).exit_code, 2);
}

TEST_F(BenchSeries, AutoRunsTheFastestBatchThatFits) {
  SKIP_IF_SANITIZED();
  const json result =
      run_json({"--device=cpu", "--model=donkey_linear", "--image_size=400x400", "--forward_only",
                "--batch_size=auto", "--memory_limit=150M", "--num_batches=2", "--threads=1"});
  json best = result.at("batch_search").at(0);
  for (const json& trial : result.at("batch_search")) {
    if (trial.at("images_per_sec") > best.at("images_per_sec")) best = trial;
  }
  EXPECT_EQ(result.at("batch_size"), best.at("batch_size"));
  EXPECT_GT(result.at("batch_search").size(), 2);
  EXPECT_LE(result.at("peak_memory_bytes"), 150 << 20);
  EXPECT_THAT(run({"train", "--batch_size=auto"}).err, HasSubstr("is for bench"));
}

TEST_F(BenchSeries, ABaselinesSettingsAreRunAgainUntilTheGateIsDecided) {
  const json passed = run_json({"compare", baseline({1e-9, 1.01e-9, 1e-9}), "--fail_if_slower=5"});
  EXPECT_EQ(passed.at("gate"), json({{"passed", true}, {"decided", true}}));
  EXPECT_EQ(passed.at("comparisons").at(0).at("differences"), json::array());
  EXPECT_EQ(passed.at("comparisons").at(0).at("b").at("runs").size(), 5);

  const Outcome failed = run({"compare", baseline({1e15, 1.01e15, 1e15}), "--fail_if_slower=5"});
  EXPECT_EQ(failed.exit_code, 1);
  EXPECT_THAT(failed.out, HasSubstr("The gate fails, decided after"));
}

TEST_F(BenchSeries, AGateThatCannotBeDecidedSaysThatItsTimeIsUp) {
  const Outcome outcome =
      run({"compare", baseline({1e-3, 1e9}), "--fail_if_slower=5", "--max_seconds=1"});
  EXPECT_EQ(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("undecided after .*, as the time is up"));
  EXPECT_THAT(outcome.err, HasSubstr("varies so much"));
}

TEST_F(BenchSeries, ATraceHasEachThreadsWorkInOrderAndChangesNoResult) {
  const Words flags{"--device=cpu", "--threads=2", "--num_batches=3"};
  const json traced = run_json(flags + Words{"--trace=" + folder.path("trace.json")});
  EXPECT_EQ(traced.at("losses"), run_json(flags).at("losses"));
  const json trace = json::parse(read_file(folder.path("trace.json")));
  std::map<int, double> ends;
  std::set<std::string> names;
  for (const json& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    double& end = ends[event.at("tid")];
    EXPECT_GE(event.at("ts").get<double>(), end - 1e-6);
    end = event.at("ts").get<double>() + event.at("dur").get<double>();
    EXPECT_LE(end, 1e6 * traced.at("step_seconds").back().get<double>());
    names.insert(event.at("name").get<std::string>());
  }
  EXPECT_THAT(names, testing::IsSupersetOf({"dense_1 dense+bias+relu", "dense_2 loss"}));
}

}  // namespace
}  // namespace enginebench::test
