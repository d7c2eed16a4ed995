#include "tests/support/replicas.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "runtime/host/installation.h"
#include "tests/support/images.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

const Words endless{"--model=boston_mlp", "--num_batches=2000000000", "--display_every=2000000000"};

Words gpus(int count) { return {"--num_gpus=" + std::to_string(count)}; }

int64_t count_of(const std::string& text, const std::string& part) {
  int64_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// In the order in which they were started.
std::vector<int> children_of(const Process& process) {
  std::vector<int> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream stat(entry.path() / "stat");
    int id = 0;
    int parent = 0;
    std::string name;
    std::string state;
    if (stat >> id >> name >> state >> parent && parent == process.id()) children.push_back(id);
  }
  return children;
}

TEST(Replicas, TrainAsOneDoesOnTheirWholeBatch) {
  const SameTraining same({});
  for (const int count : {2, 3, 4}) {
    same.expect_with(count, gpus(count) + Words{"--variable_update=replicated"}, {});
    same.expect_with(count, gpus(count) + Words{"--variable_update=parameter_server"}, {});
  }
  same.expect_with(3, gpus(3) + Words{"--gradient_repacking=100", "--threads=2"}, {});
  SameTraining({"--device=reference"}).expect_with(2, gpus(2), {});
}

TEST(Replicas, DrawTheSameDropoutAndAugmentations) {
  const TemporaryFolder folder;
  const Words pilot{"train",
                    "--model=donkey_linear",
                    kFrameFlag,
                    "--tub=" + write_tub(folder, "tub", 31),
                    "--optimizer=sgd",
                    "--epochs=1",
                    "--augmentations=brightness"};
  run_json(pilot + Words{"--batch_size=12", "--save=" + folder.path("alone")});
  for (const int count : {2, 3, 4}) {
    run_json(
        pilot + gpus(count) +
        Words{"--batch_size=" + std::to_string(12 / count), "--save=" + folder.path("together")});
    // Biases start at zero, so this holds their whole change to the tolerance of a model's step.
    expect_same_checkpoint(folder.path("together"), folder.path("alone"), 1e-4);
  }
}

TEST(Replicas, BenchCountsTheGlobalBatchAndPrintsOnce) {
  const TemporaryFolder folder;
  for (const Words& data : {Words{}, Words{"--data_dir=" + write_digits(folder, 50)}}) {
    const Words bench = data + Words{"--num_batches=5", "--optimizer=sgd", "--json=-"};
    const Outcome outcome = run(bench + gpus(3) + Words{"--batch_size=4"});
    EXPECT_EQ(count_of(outcome.err, "total images/sec"), 1) << outcome.err;
    EXPECT_THAT(outcome.err,
                testing::AllOf(HasSubstr("12 global"), HasSubstr("['/cpu:0', '/cpu:1', '/cpu:2']"),
                               HasSubstr("was not hidden")));
    const auto result = nlohmann::json::parse(outcome.out);
    double seconds = 0;
    for (const double step : result.at("step_seconds")) seconds += step;
    EXPECT_NEAR(result.at("images_per_sec").get<double>() * seconds, 5 * 12, 1e-6);
    EXPECT_NEAR(result.at("losses").back(),
                run_json(bench + Words{"--batch_size=12"}).at("losses").back(), 1e-5);
  }
}

TEST(Replicas, IndependentOnesDriftApartAndBatchNormStaysWithinEach) {
  EXPECT_EQ(run_json(gpus(2) + Words{"--variable_update=independent", "--num_batches=1"})
                .at("replicas_identical"),
            false);
  const Words resnet{"--model=resnet50", "--image_size=32x32", "--num_batches=1",
                     "--num_warmup_batches=0"};
  const auto two =
      run_json(resnet + gpus(2) + Words{"--batch_size=2", "--variable_update=replicated"});
  EXPECT_EQ(two.at("replicas_identical"), true);
  EXPECT_GT(std::abs(two.at("losses")[0].get<double>() -
                     run_json(resnet + Words{"--batch_size=4"}).at("losses")[0].get<double>()),
            1e-3);
}

TEST(Replicas, ASignalToOneStopsAllAndResumingGivesTheSameBits) {
  const TemporaryFolder folder;
  const Words train = gpus(2) + Words{"train", "--data_dir=" + write_digits(folder, 999),
                                      "--batch_size=5", "--epochs=4", "--resume"};
  run_json(train + Words{"--save=" + folder.path("whole")});
  for (const int signal : {SIGTERM, SIGKILL}) {
    const std::string path = folder.path(std::to_string(signal));
    const Process process(command_line(train + Words{"--save=" + path}));
    process.wait_for_output("Epoch 1/");
    kill(children_of(process).at(1), signal);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.exit_code, signal == SIGTERM ? 143 : 3);
    EXPECT_THAT(outcome.out + outcome.err,
                HasSubstr(signal == SIGTERM ? "Stopped after" : "rank 1 died of signal 9"));
    run_json(train + Words{"--save=" + path});
    expect_same_checkpoint(path, folder.path("whole"), 0);
  }
  EXPECT_THAT(run(train + gpus(3) + Words{"--save=" + folder.path("whole")}).err,
              HasSubstr("replicas 2, and this run has 3"));
}

void expect_hang_is_named(const Words& command, int rank) {
  const Process process(command);
  process.wait_for_output("Done warm up");
  const int frozen = children_of(process).at(rank);
  kill(frozen, SIGSTOP);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_EQ(count_of(outcome.err, "rank " + std::to_string(rank) + " gave no answer for 2 s"), 1)
      << outcome.err;
}

TEST(Replicas, OneThatHangsIsNamed) {
  for (const int rank : {0, 2})
    expect_hang_is_named(command_line(endless + gpus(3) + Words{"--replica_timeout=2"}), rank);
}

TEST(Replicas, AnErrorIsToldOnce) {
  const Outcome diverged = run(gpus(3) + Words{"--optimizer=sgd", "--init_learning_rate=1e30"});
  EXPECT_EQ(diverged.exit_code, 4);
  EXPECT_EQ(count_of(diverged.err, "error:"), 1) << diverged.err;
  EXPECT_THAT(run(gpus(2) + Words{"--model=resnet50", "--memory_limit=300M"}).err,
              HasSubstr("150 MiB for each replica"));
  EXPECT_THAT(run(gpus(2) + Words{"--gpu_indices=0"}).err, HasSubstr("one index for each"));
}

TEST(Replicas, TheScalingSuiteGivesEfficiencies) {
  const auto rows = run_json({"sweep", "--suite=scaling", "--model=boston_mlp", "--device=cpu",
                              "--num_gpus=1,2", "--threads=1", "--num_batches=5", "--repeats=1"})
                        .at("rows");
  ASSERT_EQ(rows.size(), 6U);
  EXPECT_EQ(rows[0].at("efficiency"), 1);
  EXPECT_EQ(rows[5].at("flags").at("variable_update"), "independent");
  EXPECT_DOUBLE_EQ(rows[5].at("efficiency"), rows[5].at("speedup").get<double>() / 2);
}

class Mpi : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(plugin_path("mpi"))) GTEST_SKIP() << "this build has no MPI";
  }
  // Two ranks with flags of their own.
  // Through flag files, as the mpirun of Debian 13 crashes on two commands with a colon between.
  static Outcome run_apart(const Words& shared, const Words& first, const Words& second) {
    const TemporaryFolder folder;
    folder.write("0", fmt::format("{}", fmt::join(first, "\n")));
    folder.write("1", fmt::format("{}", fmt::join(second, "\n")));
    const Words by_rank{"sh", "-c", R"(exec "$@" "--flagfile=$0/$OMPI_COMM_WORLD_RANK")",
                        folder.path()};
    return run(shared + Words{"--variable_update=horovod"}, mpirun(2) + by_rank);
  }

  const Words horovod{"--variable_update=horovod"};
};

TEST_F(Mpi, RanksTrainAsOneDoesOnTheirWholeBatch) {
  const SameTraining same({});
  for (const int count : {2, 3, 4}) same.expect_with(count, horovod, mpirun(count));
}

TEST_F(Mpi, TwoRanksLearnFashionMnist) {
  const auto result = run_json(
      horovod + Words{"train", "--batch_size=64", std::string("--data_dir=") + kFashionMnist},
      mpirun(2));
  EXPECT_GE(result.at("epochs").at(14).at("val_accuracy"), 0.87);
  EXPECT_EQ(result.at("validation_examples"), 10000);
}

TEST_F(Mpi, RanksThatDifferAreRefused) {
  const TemporaryFolder folder;
  const TemporaryFolder other;
  const std::string saved = folder.path("weights");
  run_json({"--num_batches=1", "--save=" + saved});
  const std::pair<Outcome, const char*> refusals[] = {
      {run_apart({}, {"--batch_size=8"}, {"--batch_size=9"}),
       "rank 0 has --batch_size=8, and rank 1 has --batch_size=9"},
      {run_apart({}, {}, {"--forward_only"}),
       "rank 0 has no --forward_only, and rank 1 has --forward_only=true"},
      {run_apart({"train"}, {"--data_dir=" + write_digits(folder, 20)},
                 {"--data_dir=" + write_digits(other, 21)}),
       "the same data"},
      {run_apart({}, {"--init_from=" + saved}, {}), "copy rank 0's checkpoint"}};
  for (const auto& [outcome, cause] : refusals) {
    EXPECT_EQ(outcome.exit_code, 2) << cause;
    EXPECT_EQ(count_of(outcome.err, cause), 1) << outcome.err;
  }
}

TEST_F(Mpi, ARankThatHangsOrDiesIsNamed) {
  expect_hang_is_named(command_line(endless + horovod + Words{"--replica_timeout=2"}, mpirun(3)),
                       1);
  const Process process(command_line(endless + horovod, mpirun(2)));
  process.wait_for_output("Done warm up");
  kill(children_of(process).at(1), SIGKILL);
  const Outcome outcome = process.finish();
  EXPECT_NE(outcome.exit_code, 0);
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("rank 1"));
}

TEST_F(Mpi, SaysWhenTheFlagOrMpirunIsMissing) {
  EXPECT_EQ(count_of(run({"--num_batches=1"}, mpirun(2)).err, "mpirun has started 2 copies"), 1);
  EXPECT_THAT(run(horovod + Words{"--num_batches=1"}).err, HasSubstr("has one rank"));
}

}  // namespace
}  // namespace enginebench::test
