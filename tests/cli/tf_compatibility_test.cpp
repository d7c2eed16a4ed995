#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "core/names.h"
#include "runtime/formats/safetensors.h"
#include "tests/support/errors.h"
#include "tests/support/program.h"
#include "tests/support/skips.h"
#include "tools/cli/arguments.h"
#include "tools/cli/flags.h"
#include "tools/cli/tf_flags.h"

namespace enginebench::test {
namespace {

using cli::TfFlag;
using testing::ContainsRegex;
using testing::HasSubstr;

Words words_of(std::string_view line) {
  const auto parts = split(line, ' ');
  return {parts.begin(), parts.end()};
}

cli::Options parse(std::string_view line) { return cli::parse_arguments(split(line, ' ')); }

TEST(TfFlags, EachDoesWhatItsRowSays) {
  ASSERT_EQ(cli::tf_flags().size(), 138U);
  for (const TfFlag& flag : cli::tf_flags()) {
    SCOPED_TRACE(flag.name);
    EXPECT_EQ(cli::find_flag(flag.name) != nullptr, flag.support == TfFlag::Support::works);
    const auto set_to = [&](std::string_view value) {
      return parse(fmt::format("--{}={}", flag.name, value));
    };
    const std::string_view other = flag.type != TfFlag::Type::boolean ? "77"
                                   : flag.default_value == "true"     ? "false"
                                                                      : "true";
    if (flag.support == TfFlag::Support::no_effect) {
      EXPECT_THAT(set_to(other).tf.without_effect, testing::ElementsAre(flag.name));
    } else if (flag.support == TfFlag::Support::refused) {
      EXPECT_THAT([&] { set_to(other); }, fails_with(std::string(flag.reason)));
    }
    if (!flag.default_value.empty() && flag.name != "batch_size") {
      EXPECT_NO_THROW(set_to(flag.default_value));
    }
  }
}

TEST(TfFlags, TheManualsPageIsTheTable) {
  EXPECT_TRUE(read_file(SOURCE_DIR "/docs/tf_cnn_benchmarks_flags.md") ==
              run({"--help_tf_flags"}).out)
      << "run: enginebench --help_tf_flags > docs/tf_cnn_benchmarks_flags.md";
}

TEST(TfFlags, OtherNamesAndMistakes) {
  EXPECT_EQ(parse("--num_intra_threads=3").run.device.threads, 3);
  EXPECT_EQ(parse("--num_intra_threads=0").run.device.threads, std::nullopt);
  EXPECT_EQ(parse("--tf_random_seed 7").run.recipe.seed, 7U);
  EXPECT_THAT([] { parse("--use_nccl=True"); }, fails_with("--all_reduce_spec=nccl"));
  EXPECT_THAT([] { parse("--nouse_nccl"); }, fails_with("removed --use_nccl"));
  EXPECT_THAT([] { parse("--learning_rate=0.1"); }, fails_with("use --init_learning_rate"));
  EXPECT_THAT([] { parse("--num_gpus=4 --variable_update=horovod"); }, fails_with("mpirun -np 4"));
  EXPECT_THAT([] { parse("--variable_update=distributed_replicated"); }, fails_with("horovod"));
  EXPECT_THAT([] { parse("--data_name=cifar10"); }, fails_with("imagenet"));
  EXPECT_THAT([] { parse("--num_batches=1 --num_epochs=1"); }, fails_with("only one"));
  EXPECT_THAT([] { parse("--xla=maybe"); }, fails_with("true or false"));
  EXPECT_THAT([] { parse("--piecewise_learning_rate_schedule=1;2"); },
              fails_with("rising whole epochs"));
  EXPECT_THAT(run(words_of("--piecewise_learning_rate_schedule=1 --init_learning_rate=1")).err,
              HasSubstr("sets every rate"));
  EXPECT_THAT(run(words_of("--init_learning_rate=1 --num_epochs_per_decay=2")).err,
              HasSubstr("go together"));
}

TEST(TfOutput, ACommandLineFromAPostGivesItsHeader) {
  const Outcome outcome =
      run(words_of("--num_gpus=1 --batch_size 64 --model=lenet --variable_update=replicated "
                   "--device=CPU --data_format=NCHW "
                   "--local_parameter_device=cpu --nodistortions --mkl=True --mkl "
                   "--optimizer=momentum --use_fp16=False "
                   "--num_epochs=0.0001 --display_every=1 --print_training_accuracy "
                   "--loss_type_to_report=base_loss"));
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::StartsWith("TensorFlow:  "));
  EXPECT_THAT(outcome.out, HasSubstr("\nModel:       lenet5\n"
                                     "Dataset:     imagenet (synthetic)\n"
                                     "Mode:        training\n"
                                     "SingleSess:  False\n"
                                     "Batch size:  64 global\n"
                                     "             64 per device\n"
                                     "Num batches: 3\n"
                                     "Num epochs:  0.00\n"
                                     "Devices:     ['/cpu:0']\n"
                                     "NUMA bind:   False\n"
                                     "Data format: NCHW\n"
                                     "Optimizer:   momentum\n"
                                     "Variables:   replicated\n"
                                     "AllReduce:   None\n"));
  EXPECT_THAT(outcome.out, HasSubstr("Step\tImg/sec\tbase_loss\ttop_1_accuracy\ttop_5_accuracy\n"));
  EXPECT_THAT(outcome.out,
              ContainsRegex("\n3\timages/sec: [^\t]*\t[67]\\....\t0\\....\t0\\....\n-{64}\n"));
  EXPECT_THAT(outcome.out, ContainsRegex("-{64}\nGFLOP/s:     [0-9.]+\nPeak memory: [0-9.]+ MiB"));
  // A busy or old host adds warnings, and says how long it will take.
  EXPECT_THAT(
      outcome.err,
      testing::MatchesRegex(
          "enginebench: these flags of tf_cnn_benchmarks have no effect here: "
          "mkl, local_parameter_device\n(enginebench: (warning|the first step took) [^\n]*\n)*"));
}

TEST(TfOutput, TheTotalLossAddsTheWeightDecayTerm) {
  const auto first_loss = [](const std::string& type) -> double {
    return run_json(words_of("--model=lenet --num_batches=1 --loss_type_to_report=" + type))
        .at("losses")[0];
  };
  EXPECT_NEAR(first_loss("total_loss") - first_loss("base_loss"), 0.033, 0.001);
}

TEST(TfOutput, ALongRunSaysHowLongAndCanBeStoppedInItsWarmUp) {
  const Process process(command_line(
      words_of("--model=resnet50 --batch_size=4 --threads=1 --num_warmup_batches=9999")));
  process.wait_for_output("--max_seconds");
  process.send(SIGINT);
  const Outcome outcome = process.finish();
  EXPECT_EQ(outcome.exit_code, 130);
  EXPECT_THAT(outcome.err,
              ContainsRegex(
                  "will take about [0-9.]+ (min|hours); --max_seconds.*the warm-up ran at [0-9]"));
}

// The labels are new at each step, so the loss stays near ln 1001 plus the weight-decay term.
TEST(TfModels, AlexnetsLossStaysFiniteForADefaultRunsSteps) {
  const auto losses =
      run_json(words_of("--model=alexnet --batch_size=16 --image_size=67")).at("losses");
  ASSERT_EQ(losses.size(), 100U);
  for (const double loss : losses) EXPECT_NEAR(loss, 7.2, 0.3);
}

TEST(TfModels, TheScheduleAndTheClipReachTheUpdate) {
  const TemporaryFolder folder;
  // A tiny clip makes every step move the bias by exactly the clip times the rate.
  run_json({"train", "--data_dir=" + write_digits(folder, 1), "--validation_split=0", "--epochs=4",
            "--optimizer=sgd", "--gradient_clip=1e-6", "--piecewise_learning_rate_schedule=8;3;1",
            "--num_learning_rate_warmup_epochs=2", "--save=" + folder.path("model")});
  for (const float bias : SafetensorsFile(folder.path("model")).read("dense_2.bias")) {
    EXPECT_NEAR(std::abs(bias), (0 + 4 + 8 + 1) * 1e-6, 1e-10);
  }
}

TEST(TfModels, Resnet50sMemoryIsPredicted) {
  SKIP_IF_SANITIZED();
  const auto result =
      run_json(words_of("--model=resnet50 --batch_size=4 --num_batches=1 --num_warmup_batches=0"));
  EXPECT_NEAR(result.at("expected_memory_bytes").get<double>() /
                  result.at("peak_memory_bytes").get<double>(),
              1, 0.1);
}

}  // namespace
}  // namespace enginebench::test
