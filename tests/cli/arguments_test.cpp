#include "tools/cli/arguments.h"

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tools/cli/flags.h"

namespace enginebench::cli {
namespace {

Options parse(const std::vector<std::string_view>& words) { return parse_arguments(words); }

TEST(Arguments, TakeEverySpellingOfAValue) {
  EXPECT_EQ(parse({"--batch_size=64"}).run.recipe.batch_size, 64);
  EXPECT_EQ(parse({"--batch_size", "64"}).run.recipe.batch_size, 64);
  EXPECT_EQ(parse({"-batch-size=64"}).run.recipe.batch_size, 64);
  EXPECT_EQ(parse({"--batch_size=1", "--batch_size=64"}).run.recipe.batch_size, 64);
  EXPECT_EQ(parse({"--device=CPU"}).run.device.kind, DeviceKind::cpu);
  EXPECT_EQ(parse({"--isa=avx", "--isa=Auto"}).run.device.isa, std::nullopt);
  EXPECT_EQ(parse({"--json", "-"}).json, "-");
  EXPECT_EQ(parse({"--memory_limit=512M"}).run.memory_limit, 512 << 20);
  EXPECT_EQ(parse({"--memory_limit=1.5GiB"}).run.memory_limit, 1536 << 20);
  EXPECT_EQ(parse({"--memory_limit=4096"}).run.memory_limit, 4096);
  EXPECT_EQ(parse({"--image_size=120x160"}).run.model.options.image_size, (ImageSize{120, 160}));
  EXPECT_EQ(parse({"--data_dir=a", "train", "--tub", "b"}).data.size(), 2U);
  EXPECT_EQ(parse({"--num_batches=5", "--num_batches=0"}).bench.batches, std::nullopt);
}

TEST(Arguments, TakeEverySpellingOfASwitch) {
  EXPECT_TRUE(parse({"--forward_only"}).bench.forward_only);
  EXPECT_TRUE(parse({"--forward_only=T"}).bench.forward_only);
  EXPECT_FALSE(parse({"--forward_only", "--noforward_only"}).bench.forward_only);
  EXPECT_FALSE(parse({"--forward_only=False"}).bench.forward_only);
  EXPECT_EQ(parse({"train", "--no-shuffle"}).run.recipe.shuffle, false);
}

TEST(Arguments, ErrorsSayWhatToWrite) {
  const std::vector<std::pair<std::vector<std::string_view>, std::string>> mistakes = {
      {{"--batchsize=4"}, "did you mean --batch_size?"},
      {{"--model=mnist"}, "did you mean mnist_mlp?"},
      {{"--optimizer=adan"}, "did you mean adam?"},
      {{"trian"}, "did you mean train?"},
      {{"--batch_size=1.5"}, "whole number"},
      {{"--batch_size"}, "needs a value"},
      {{"--dropout=1"}, "below 1"},
      {{"--init_learning_rate=nan"}, "a number"},
      {{"--memory_limit=lots"}, "512M"},
      {{"--image_size=120x"}, "HEIGHTxWIDTH"},
      {{"--profile=yes"}, "true or false"},
      {{"--noprofile=1"}, "takes no value"},
      {{"--profile", "False"}, "write --profile=False"},
      {{"--epochs=3"}, "a flag of train, not of bench"},
      {{"train", "mnist"}, "unexpected argument"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { parse(mistake.first); }, test::fails_with(mistake.second));
  }
}

TEST(Arguments, FlagFilesNestAndSurviveOtherEditors) {
  const test::TemporaryFolder folder;
  const std::string inner = folder.write("inner", "--seed=3\n--batch_size=1");
  const std::string outer =
      folder.write("outer", "\xEF\xBB\xBF--profile\r\n# a comment\r\n\r\n  --flagfile=" + inner +
                                " \r\n// another\r\n");
  const Options options = parse({"--seed=1", "--flagfile", outer, "--batch_size=2"});
  EXPECT_TRUE(options.run.profile);
  EXPECT_EQ(options.run.recipe.seed, 3U);
  EXPECT_EQ(options.run.recipe.batch_size, 2);
  const std::string loop =
      "--flagfile=" + folder.write("loop", "--flagfile=" + folder.path("loop"));
  EXPECT_THAT([&] { parse({loop}); }, test::fails_with("includes itself"));
}

TEST(Arguments, UndefokExcusesOnlyTheFlagsThatItNames) {
  EXPECT_EQ(parse({"--zap=1", "--nozip", "--undefok=zip,zap", "--seed=2"}).run.recipe.seed, 2U);
  EXPECT_THAT([] { parse({"--undefok=zip", "--zap=1"}); }, test::fails_with("unknown flag --zap"));
}

TEST(Arguments, AreAllInTheManual) {
  const std::string manual = test::read_file(SOURCE_DIR "/docs/commands.md");
  for (const Flag& flag : all_flags()) {
    if (flag.help.empty()) continue;
    EXPECT_NE(manual.find(fmt::format("`--{}", flag.name)), std::string::npos) << flag.name;
  }
}

}  // namespace
}  // namespace enginebench::cli
