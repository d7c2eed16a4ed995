#include <fmt/format.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Compare : public testing::Test {
 protected:
  // A sweep's document with invented rates for each model.
  std::string sweep(const std::string& name,
                    const std::map<std::string, std::vector<double>>& rates,
                    const std::string& cpu = "old") const {
    json document = {{"schema_version", 1}, {"command", "sweep"}};
    for (const auto& [model, list] : rates) {
      for (const double rate : list) {
        document["runs"].push_back({{"model", model},
                                    {"images_per_sec", rate},
                                    {"precision", "fp32"},
                                    {"replicas", 1},
                                    {"forward_only", false},
                                    {"host", {{"cpu", cpu}}}});
      }
    }
    return folder.write(name, document.dump());
  }

  TemporaryFolder folder;
};

TEST_F(Compare, PairsTheRowsOfTwoSweepsAndListsWhatDiffers) {
  const std::string a =
      sweep("a", {{"lenet", {100, 101, 99}}, {"vgg16", {10, 10.1, 9.9}}, {"alexnet", {1}}});
  const std::string b = sweep("b", {{"lenet", {100, 101, 100}}, {"vgg16", {8, 8.1, 7.9}}}, "new");
  const json result = run_json({"compare", a, b});
  const json& comparisons = result.at("comparisons");
  ASSERT_EQ(comparisons.size(), 2U);
  EXPECT_EQ(comparisons[0].at("verdict"), "same");
  EXPECT_EQ(comparisons[1].at("verdict"), "slower");
  EXPECT_NEAR(comparisons[1].at("ratio"), 0.8, 1e-3);
  EXPECT_EQ(comparisons[1].at("differences"),
            json::parse(R"([{"name":"host.cpu","a":"old","b":"new"}])"));
  EXPECT_EQ(result.at("unmatched"), json({"alexnet is only in A"}));
  EXPECT_EQ(run({"compare", b, a, "--fail_if_slower=10"}).exit_code, 0);
  const std::string both = sweep("both", {{"lenet", {100, 101, 99}}, {"vgg16", {10, 10.1, 9.9}}});
  EXPECT_EQ(run({"compare", both, b, "--fail_if_slower=10%"}).exit_code, 1);
  EXPECT_EQ(run({"compare", both, b, "--fail_if_slower=25"}).exit_code, 0);
}

TEST_F(Compare, TheGateFailsAFasterBThatDidLessOrOtherWork) {
  const std::string a = sweep("a", {{"lenet", {100, 101}}, {"vgg16", {10, 10.1}}});
  const std::string lenet = sweep("lenet", {{"lenet", {200, 201}}});
  const std::string other = sweep("other", {{"trivial", {900, 901}}});
  const std::string none =
      folder.write("none", R"({"schema_version": 1, "command": "sweep", "runs": []})");
  const auto printing = [](const std::string& mode) {
    return fmt::format("printf 'Mode: {}\\ntotal images/sec: 9\\n' # tf_cnn_benchmarks", mode);
  };
  const std::pair<Words, const char*> cases[] = {
      {{a, lenet}, "vgg16 ran in A, but failed or is missing in B"},
      {{a, other}, "lenet ran in A"},
      {{a, none}, "lenet ran in A"},
      {{lenet, other}, "model is lenet in A and trivial in B"},
      {{"--repeats=2", "--a=" + printing("training"), "--b=" + printing("forward only")},
       "forward_only is false in A and true in B"}};
  for (const auto& [words, message] : cases) {
    const Outcome outcome = run(Words{"compare", "--fail_if_slower=5", "--json=-"} + words);
    EXPECT_EQ(outcome.exit_code, 1) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_THAT(json::parse(outcome.out).at("mismatches").dump(), HasSubstr(message));
  }
  const Outcome without_gate = run({"compare", lenet, other});
  EXPECT_EQ(without_gate.exit_code, 0);
  EXPECT_THAT(without_gate.err, HasSubstr("different work"));
}

TEST_F(Compare, ALossThatIsNotFiniteIsNamedHereAndInAReport) {
  const std::string log = folder.write(
      "log", "Model: vgg16\n1\timages/sec: 9.0 +/- 0.0 (jitter = 0.0)\tnan\ntotal images/sec: 9\n");
  const std::string result = folder.path("result.json");
  EXPECT_THAT(run({"compare", log, log, "--json=" + result}).err, HasSubstr("not finite"));
  for (const std::string& file : {log, result}) {
    ASSERT_EQ(run({"report", file, "--output=" + folder.path("page")}).exit_code, 0);
    EXPECT_THAT(read_file(folder.path("page")), HasSubstr("not finite"));
  }
}

TEST_F(Compare, SingleRunsAreInconclusiveHoweverManyTheirSteps) {
  const std::string a = folder.path("a.json");
  const std::string log =
      folder.write("b.log", run({"--device=cpu", "--model=boston_mlp", "--json=" + a}).out);
  const json comparison = run_json({"compare", a, log}).at("comparisons").at(0);
  EXPECT_EQ(comparison.at("verdict"), "inconclusive");
  EXPECT_NEAR(comparison.at("ratio"), 1, 1e-4) << "the log is of the same run";
  EXPECT_TRUE(comparison.at("ci_low").is_null());
  const Outcome outcome = run({"compare", a, log, "--fail_if_slower=5"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cannot judge a single run"));
  EXPECT_EQ(run_json({"compare", a + "," + a, a})["comparisons"][0]["a"]["runs"].size(), 2U);
}

TEST_F(Compare, AlternatesTwoCommandsAndPassesOnTheFlags) {
  const std::string script =
      folder.write("tf_cnn_benchmarks.sh",
                   "echo \"$1 $3 $#\" >>'" + folder.path("calls") + "'\necho total images/sec: $2");
  const json result = run_json({"compare", "--json=-", "--a=sh '" + script + "' a 100",
                                "--b=sh '" + script + "' b 200", "--repeats=3"});
  EXPECT_EQ(result["comparisons"][0]["verdict"], "faster");
  EXPECT_EQ(read_file(folder.path("calls")), "a  2\nb  2\nb  2\na  2\na  2\nb  2\n");

  const std::string program = "'" + program_path().string() + "'";
  const Outcome real = run({"compare", "--json=-", "--repeats=2", "--a=" + program,
                            "--b=" + program + " --isa=generic --seed=2", "--", "--device=cpu",
                            "--model=boston_mlp"});
  const json comparison = json::parse(real.out).at("comparisons").at(0);
  EXPECT_EQ(comparison.at("label"), "boston_mlp");
  EXPECT_THAT(comparison.at("differences").dump(), HasSubstr("seed"));
  EXPECT_THAT(real.out, testing::Not(HasSubstr(program_path().string())));
}

TEST_F(Compare, ShowsPublishedResultsWithSourceAndYear) {
  const json published =
      run_json({"compare", sweep("a", {{"alexnet", {464.589}}}), "--published"}).at("published");
  ASSERT_EQ(published.size(), 16U);
  EXPECT_EQ(published[0].at("year"), 2018);
  EXPECT_THAT(published[0].at("source").get<std::string>(), HasSubstr("University of Illinois"));
  EXPECT_NEAR(published[0].at("ratio"), 0.1, 1e-6);
  EXPECT_FALSE(published.back().contains("ratio"));
}

TEST_F(Compare, MistakesSayWhatToDo) {
  const std::string a = sweep("a", {{"lenet", {1}}, {"vgg11", {1}}});
  const std::pair<Words, const char*> mistakes[] = {
      {{a}, "two files, or two commands"},
      {{a, a, "--repeats=3"}, "are for --a and --b"},
      {{a, a, "--json=" + a}, "would overwrite"},
      {{a, "--published"}, "no published results"},
      {{a, sweep("b", {{"vgg19", {1}}})}, "no run of A agrees"},
      {{a, sweep("c", {{"lenet", {0}}})}, "a rate of 0"},
      {{a, SOURCE_DIR "/tests/fixtures/doctor_v1.json"}, "doctor --against"},
      {{"--a=" + folder.path("missing"), "--b=true"}, "--a failed"},
      {{"--a=true", "--b=true"}, "the output of --a is neither"}};
  for (const auto& [words, message] : mistakes) {
    const Outcome outcome = run(Words{"compare"} + words);
    EXPECT_EQ(outcome.exit_code, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace enginebench::test
