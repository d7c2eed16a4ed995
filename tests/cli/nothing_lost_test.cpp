// No run destroys weights, an input or a stream.
#include <gmock/gmock.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "runtime/formats/safetensors.h"
#include "tests/support/images.h"
#include "tests/support/program.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;

class NothingLost : public testing::Test {
 protected:
  Words train(const std::string& epochs = "1") const {
    return {"train", "--threads=1", "--data_dir=" + digits, "--save=" + saved,
            "--epochs=" + epochs};
  }
  static void expect_exit(int code, const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.exit_code, code) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  // "$@" is the command.
  Words in_shell(const std::string& script) const {
    return {"env", "--chdir=" + folder.path(), "bash", "-o", "pipefail", "-c", script, "bash"};
  }

  TemporaryFolder folder;
  std::string digits = write_digits(folder, 40);
  std::string saved = folder.path("checkpoint.safetensors");
  Words bench{"--threads=1", "--num_batches=2", "--num_warmup_batches=0"};
};

TEST_F(NothingLost, NoiseNeverReplacesWeightsTrainedOnData) {
  const Words in_folder = bench + Words{"--train_dir=" + folder.path()};
  for (const Words& on_data : {train(), bench + Words{"--data_dir=" + digits, "--save=" + saved}}) {
    run_json(on_data);
    const std::string trained = read_file(saved);
    expect_exit(2, run(in_folder), "was trained on data");
    expect_exit(2, run(bench + Words{"--save=" + saved, "--init_from=" + saved}),
                "was trained on data");
    EXPECT_TRUE(read_file(saved) == trained);
  }
  std::filesystem::remove(saved);
  run_json(in_folder);
  run_json(in_folder + Words{"--num_batches=4"});
  EXPECT_EQ(SafetensorsFile(saved).metadata().at("step"), "4");
}

TEST_F(NothingLost, EachNewRunKeepsTheFileThatItReplacesAndAResumedOneNeedNot) {
  run_json(train("3"));
  const std::string first = read_file(saved);
  expect_exit(0, run(train("2")), "kept as " + folder.path("checkpoint.old-1.safetensors"));
  const std::string second = read_file(saved);
  run_json(train() + Words{"--init_from=" + saved});
  run_json(train("2") + Words{"--resume"});
  EXPECT_TRUE(read_file(folder.path("checkpoint.old-1.safetensors")) == first);
  EXPECT_TRUE(read_file(folder.path("checkpoint.old-2.safetensors")) == second);
  // With the data, and nothing else: no lock is left.
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 4);
}

TEST_F(NothingLost, ResumingABenchmarksFileNamesTheOneThatItReplaced) {
  run_json(train());
  run_json(bench + Words{"--data_dir=" + digits, "--batch_size=8", "--save=" + saved});
  expect_exit(2, run(train("2") + Words{"--resume"}),
              "resume " + folder.path("checkpoint.old-1.safetensors"));
}

TEST_F(NothingLost, AnExportedPilotIsKeptWhenAnotherReplacesIt) {
  const std::string pilot = folder.path("pilot.tflite");
  const std::string backup = folder.path("pilot.old-1.tflite");
  const Words make{"--model=donkey_linear", kFrameFlag, "--batch_size=2", "--save=" + saved};
  const Words exporting{"export", "--checkpoint=" + saved, "--output=" + pilot};
  run_json(bench + make);
  for (int again = 0; again < 2; ++again) run_json(exporting);
  EXPECT_FALSE(std::filesystem::exists(backup));
  const std::string first = read_file(pilot);
  expect_exit(2, run(bench + Words{"--json=" + pilot}), "holds a model's weights");
  run_json(bench + make + Words{"--seed=2"});
  expect_exit(0, run(exporting), "is kept as " + backup);
  EXPECT_TRUE(read_file(backup) == first && read_file(pilot) != first);
}

TEST_F(NothingLost, KeepBestCountsTheWeightsThatItStartedFrom) {
  const std::string start = folder.path("start.safetensors");
  run_json(train() + Words{"--save=" + start});
  const Words ruin{"--init_from=" + start, "--keep_best", "--init_learning_rate=1", "--resume"};
  EXPECT_EQ(run_json(train() + ruin).at("best_epoch"), 0);
  EXPECT_THAT(run(train("2") + ruin).out, HasSubstr("the weights that it started from"));
  EXPECT_EQ(SafetensorsFile(saved).read("dense_2.weight"),
            SafetensorsFile(start).read("dense_2.weight"));
}

TEST_F(NothingLost, TwoRunsCannotShareACheckpointAndAHangUpSaves) {
  const Process first(command_line(train("1000000"), {"env", "--default-signal=HUP"}));
  first.wait_for_output("Epoch");
  std::filesystem::create_directory_symlink(folder.path(), folder.path("link"));
  expect_exit(2, run({"train", "--data_dir=" + digits, "--train_dir=" + folder.path("link")}),
              "another run is saving");
  first.send(SIGHUP);
  const Outcome outcome = first.finish();
  EXPECT_EQ(outcome.exit_code, 129);
  EXPECT_THAT(outcome.out,
              HasSubstr("Stopped after " + SafetensorsFile(saved).metadata().at("step")));
}

TEST_F(NothingLost, UnderNohupAHangUpChangesNothing) {
  const Process process(command_line(train("1000000"), {"nohup"}));
  process.wait_for_output("Epoch");
  process.send(SIGHUP);
  process.send(SIGTERM);
  EXPECT_EQ(process.finish().exit_code, 143);
}

TEST_F(NothingLost, AClosedOrFullStdoutSavesFirst) {
  const Words endless_bench{"--threads=1", "--num_batches=100000000", "--save=" + saved};
  for (const Words& endless :
       {train("1000000"), endless_bench, endless_bench + Words{"--num_gpus=2"}}) {
    EXPECT_EQ(run(endless, in_shell(R"("$@" | head -n 1)")).exit_code, 141);
    EXPECT_TRUE(std::filesystem::remove(saved));
  }
  expect_exit(3, run(train("1000000"), in_shell(R"("$@" >/dev/full)")), "cannot write the results");
  EXPECT_TRUE(std::filesystem::exists(saved));
}

TEST_F(NothingLost, AStreamIsAppendedTo) {
  for (const char* script : {R"("$@" --json=/dev/stdout >>log)", R"("$@" --json=/dev/fd/3 3>>log)",
                             R"("$@" --json=log 2>>log)"}) {
    const std::string log = folder.write("log", "earlier\n");
    EXPECT_EQ(run(bench, in_shell(script)).exit_code, 0);
    EXPECT_THAT(read_file(log),
                testing::AllOf(testing::StartsWith("earlier\n"), HasSubstr("images_per_sec")));
  }
  run(bench, in_shell(R"("$@" --json=r.json >r.json)"));
  EXPECT_TRUE(nlohmann::json::accept(read_file(folder.path("r.json"))));
}

TEST_F(NothingLost, NoOutputReplacesAnInputOrWeights) {
  run_json(train());
  const std::string tub = write_tub(folder, "tub", 2);
  const std::string flags = folder.write("flags", "--seed=1\n");
  const Words on_tub{"--model=donkey_linear", kFrameFlag, "--batch_size=2", "--num_batches=1",
                     "--tub=" + tub};
  for (const Words& command :
       {on_tub + Words{"--json=" + tub + "/manifest.json"},
        on_tub + Words{"--save=" + tub + "/images/1.jpg"},
        Words{"--flagfile=" + flags, "--json=" + flags}, Words{"--json=" + saved},
        Words{"sweep", "--data_dir=" + digits, "--json=" + digits},
        Words{"doctor", "--data_dir=" + folder.path(), "--json=" + digits}})
    expect_exit(2, run(command), "would overwrite");
  for (int again = 0; again < 2; ++again)
    EXPECT_EQ(run(on_tub + Words{"--json=" + tub + "/result.json"}).exit_code, 0);
}

TEST_F(NothingLost, AFileBesideTheDataIsGuardedOnlyIfItHoldsItsLabels) {
  run_json(train());
  const std::string x = folder.write("x.npy", npy("|u1", {2, 784}, random_bytes(2 * 784)));
  const std::string y = folder.write("y.npy", npy("|u1", {2}, random_bytes(2, 10)));
  const Words predict{"predict", "--checkpoint=" + saved, "--output=" + y};
  expect_exit(2, run(predict + Words{"--data_dir=" + x}), "would overwrite");
  EXPECT_EQ(run(predict + Words{"--data_dir=" + digits}).exit_code, 0);
}

TEST_F(NothingLost, RoomIsCheckedBeforeTheWork) {
  run_json(train());
  for (const Words& command : {train("2"), bench + Words{"--save=" + folder.path("other")},
                               Words{"predict", "--checkpoint=" + saved, "--data_dir=" + digits,
                                     "--output=" + folder.path("y.npy")}}) {
    const Outcome outcome = run(command, {"prlimit", "--fsize=1500"});
    expect_exit(3, outcome, "free some space");
    EXPECT_EQ(outcome.out, "");
  }
}

TEST_F(NothingLost, AnEndingThatPromisesAnotherFormatIsToldWhatToUse) {
  expect_exit(0, run(bench + Words{"--save=" + folder.path("pilot.TFLITE")}), "enginebench export");
  expect_exit(0, run(bench + Words{"--json=" + folder.path("r.csv")}), "writes only .json");
  expect_exit(0, run(bench + Words{"--json=" + folder.path("r.xlsx")}), "prints a table");
  EXPECT_THAT(run(bench + Words{"--save=" + folder.path("m.ckpt")}).err,
              testing::Not(HasSubstr("m.ckpt")));
}

TEST_F(NothingLost, ResumingNoticesOtherInputsUnderTheSameLabelsButNotAMove) {
  const std::string tub = write_tub(folder, "tub", 5);
  const Words pilot{"train", "--model=donkey_linear", kFrameFlag, "--save=" + saved, "--resume"};
  run_json(pilot + Words{"--tub=" + tub, "--epochs=1"});
  std::filesystem::rename(tub, folder.path("moved"));
  run_json(pilot + Words{"--tub=" + folder.path("mov*"), "--epochs=2"});
  folder.write("moved/images/3.jpg", jpeg(plain_image(kFrame, {1, 2, 3})));
  expect_exit(2, run(pilot + Words{"--tub=" + folder.path("moved"), "--epochs=3"}), "other data");
  expect_exit(2, run(pilot + Words{"--tub=" + folder.path("none*")}), "wildcard");
}

}  // namespace
}  // namespace enginebench::test
