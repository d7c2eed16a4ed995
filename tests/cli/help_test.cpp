#include "tools/cli/help.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"
#include "tools/cli/arguments.h"

namespace enginebench::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string help_of(const std::vector<std::string_view>& words) {
  return cli::help_text(cli::parse_arguments(words));
}

TEST(Help, FitsAScreenAndTheFullOneHasEveryFlag) {
  EXPECT_LE(std::ranges::count(help_of({"--help"}), '\n'), 23);
  for (const cli::Command command : cli::commands_in(cli::kAllCommands)) {
    const std::string_view name = cli::name_of(command);
    const std::string pages =
        help_of({"--help"}) + help_of({name, "--help"}) + help_of({name, "--helpfull"});
    for (const std::string_view line : split(pages, '\n')) EXPECT_LE(line.size(), 80) << line;
    for (const cli::Flag& flag : cli::listed_flags(cli::only(command))) {
      EXPECT_THAT(help_of({name, "--help"}), HasSubstr(fmt::format("--{}", flag.name)));
      EXPECT_THAT(help_of({name, "--helpfull"}), HasSubstr(cli::usage_of(flag)));
      EXPECT_THAT(help_of({"--helpfull"}), HasSubstr(cli::usage_of(flag)));
    }
  }
  EXPECT_THAT(
      help_of({"export", "--help"}),
      testing::StartsWith("usage: enginebench export --checkpoint=FILE --output=FILE [FLAGS]"));
}

TEST(Help, ItsFlagsAreThoseOfTheirCommand) {
  for (const cli::Command command : cli::commands_in(cli::kAllCommands)) {
    const std::string page = help_of({cli::name_of(command), "--help"});
    for (const cli::Flag& flag : cli::listed_flags(cli::kAllCommands)) {
      if ((flag.commands & cli::only(command)) != 0) continue;
      EXPECT_THAT(page, Not(HasSubstr("\n  " + cli::usage_of(flag) + " ")));
    }
  }
}

TEST(Help, ASuggestionIsOneOfTheCommandsOwnFlags) {
  EXPECT_THAT(run({"train", "--num_epoch=3"}).err, Not(HasSubstr("--num_epochs?")));
  EXPECT_THAT(run({"--num_epoch=3"}).err, HasSubstr("did you mean --num_epochs?"));
  EXPECT_THAT(run({"--epoch=3", "train"}).err, HasSubstr("did you mean --epochs?"));
  EXPECT_THAT(run({"report", "--epoch=3"}).err, HasSubstr("enginebench report --help"));
}

TEST(Help, ModelsSaysWhatEachIsForAndWhatItTakes) {
  const nlohmann::json result = run_json({"models"});
  for (const auto& model : result.at("models"))
    EXPECT_FALSE(model.at("purpose").get<std::string>().empty() ||
                 model.at("data").get<std::string>().empty());
  EXPECT_THAT(run({"models", "--model=donkey_linear"}).out,
              HasSubstr("for:   driving a Donkey Car\n  takes: the car's tubs"));
}

TEST(Readme, ItsChartShowsTheFiguresOfTheManual) {
  EXPECT_TRUE(
      Process({"python3", SOURCE_DIR "/tools/scripts/readme_pictures.py", "speed"}).finish().out ==
      read_file(SOURCE_DIR "/docs/speed.svg"))
      << "run: tools/scripts/readme_pictures.py speed > docs/speed.svg";
}

TEST(Help, OnATerminalTheBareCommandJudgesItsNumberAndInAPipeItDoesNot) {
  const std::string shown = Process({"env", "PROGRAM=" + program_path().string(), "script", "-qec",
                                     "\"$PROGRAM\"", "/dev/null"})
                                .finish()
                                .out;
  for (const char* part : {"total images/sec: ", "Is that good? ", "enginebench score",
                           "enginebench doctor", "enginebench train"})
    EXPECT_THAT(shown, HasSubstr(part));
  const std::string piped = run({}).out;
  EXPECT_THAT(piped,
              testing::AllOf(testing::StartsWith("TensorFlow:"), HasSubstr("Num batches: 100\n"),
                             Not(HasSubstr("Is that good"))));
}

}  // namespace
}  // namespace enginebench::test
