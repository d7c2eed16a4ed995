#include <fmt/ranges.h>

#include "core/names.h"
#include "tests/fuzz/parsers.h"
#include "tools/cli/arguments.h"
#include "tools/cli/sweep_plan.h"

namespace enginebench::test {
namespace {

// An argument on each line, and after a form feed the text of a flag file.
void read_flags(const std::string& input, const TemporaryFolder& folder) {
  const size_t end = input.find('\f');
  std::vector<std::string_view> arguments = split(std::string_view(input).substr(0, end), '\n');
  std::string flag_file;
  if (end != std::string::npos) {
    flag_file = "--flagfile=" + folder.write("flags", input.substr(end + 1));
    arguments.emplace_back(flag_file);
  }
  const cli::Options options = cli::parse_arguments(arguments);
  if (options.command == cli::Command::sweep) cli::plan_sweep(options.sweep);
  Recipe recipe = choose_model(options.run.model, nullptr, CheckpointUse::training).recipe;
  apply_options(options.run.recipe, options.run.device.precision, recipe,
                [](const std::string&) {});
  recipe.learning_rate.at(1000, recipe.batch_size, recipe.dataset_size);
}

std::string lines(const std::vector<std::string_view>& words) {
  return fmt::format("{}", fmt::join(words, "\n"));
}

std::vector<std::string> flag_examples() {
  return {
      lines({"--model=alexnet", "--batch_size", "64", "--nodistortions", "--use_fp16=False",
             "--memory_limit=1.5G", "--image_size=227x300", "--num_epochs=0.5"}),
      lines({"train", "--tub=a,b", "c", "--model=donkey_categorical", "--crop=1,2,3,4",
             "--augmentations=blur", "--throttle_range=0.5", "--validation_split=0.1"}),
      lines({"--piecewise_learning_rate_schedule=0.1;3;0.01", "--num_gpus=2", "--gpu_indices=1,0",
             "--variable_update=replicated", "--fp16_loss_scale=8", "--precision=bf16"}),
      lines({"--optimizer=adam\f# a comment", "--init_learning_rate=0.1",
             "--num_epochs_per_decay=2", "--learning_rate_decay_factor=0.5", "--undefok=x", "--x=1",
             "--xla"}),
      lines({"sweep", "--suite=batch", "--isa=generic,auto", "--threads=1,2", "--repeats=2",
             "--format=csv"}),
      lines({"compare", "--a=one", "--b=two", "--fail_if_slower=5%", "--", "--device=cpu"})};
}

}  // namespace

Parser flag_parser() { return {"flags", read_flags, flag_examples}; }

}  // namespace enginebench::test
