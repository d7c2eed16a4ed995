#include "core/names.h"
#include "models/catalog.h"
#include "tests/fuzz/parsers.h"
#include "tools/cli/arguments.h"
#include "tools/cli/sweep_plan.h"
#include "tools/cli/training_flags.h"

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
  if (options.command == cli::Command::sweep) cli::plan_sweep(options);
  Model model = make_model(options.model.value_or("mnist_mlp"), options.model_options);
  cli::Console console(true);
  cli::apply_training_flags(options.training, options.device.precision, model, console);
  model.learning_rate.at(1000, options.batch_size.value_or(1), model.dataset_size);
}

std::vector<std::string> flag_examples() {
  return {
      "--model=alexnet\n--batch_size\n64\n--nodistortions\n--use_fp16=False\n--memory_limit=1.5G\n-"
      "-image_size=227x300\n--num_epochs=0.5",
      "train\n--tub=a,b\nc\n--model=donkey_categorical\n--crop=1,2,3,4\n--augmentations=blur\n--"
      "throttle_range=0.5\n--validation_split=0.1",
      "--piecewise_learning_rate_schedule=0.1;3;0.01\n--num_gpus=2\n--gpu_indices=1,0\n--variable_"
      "update=replicated\n--fp16_loss_scale=8\n--precision=bf16",
      "--optimizer=adam\f# a "
      "comment\n--init_learning_rate=0.1\n--num_epochs_per_decay=2\n--learning_rate_decay_factor=0."
      "5\n--undefok=x\n--x=1\n--xla",
      "sweep\n--suite=batch\n--isa=generic,auto\n--threads=1,2\n--repeats=2\n--format=csv",
      "compare\n--a=one\n--b=two\n--fail_if_slower=5%\n--\n--device=cpu"};
}

}  // namespace

Parser flag_parser() { return {"flags", read_flags, flag_examples}; }

}  // namespace enginebench::test
