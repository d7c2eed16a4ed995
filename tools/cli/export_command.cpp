
#include "runtime/training/pilot_export.h"
#include "tools/cli/commands.h"
#include "tools/cli/result_document.h"
#include "tools/cli/run_summary.h"

namespace enginebench::cli {
namespace {

std::string for_a_shell(const std::string& word) {
  if (word.find_first_of(" \t\n'\"\\$`!&|;<>()*?[]{}#") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

ExitCode export_command(const Options& options, Console& console) {
  if (!options.output || options.output->extension() != ".tflite") {
    throw bad_input("export needs --output=FILE.tflite, as the car refuses any other ending");
  }
  // The weights are only passed on.
  RunOptions plain = with_checkpoint(options);
  plain.device = {.kind = DeviceKind::reference};
  Run run(plain, Run::Purpose::inference, console.notifier());
  const auto& [model, recipe] = run.spec();
  if (!recipe.preprocessing.takes_tubs) {
    throw bad_input(
        "{} is a checkpoint of {}, and only donkey_linear and donkey_categorical can be exported; "
        "PyTorch reads it as it is",
        plain.checkpoint.weights->string(), model.name);
  }
  run.prepare_inference(Mode::predict, {1});
  const int64_t bytes = export_pilot(run.session(), *options.output, console.notifier());

  const std::string type = recipe.classifies() ? "tflite_categorical" : "tflite_linear";
  console.line("Wrote {} ({} bytes). Copy it to the car's models folder, and drive with:\n",
               options.output->string(), with_commas(bytes));
  console.line("    python manage.py drive --model {} --type {}\n",
               for_a_shell("models/" + options.output->filename().string()), type);
  console.line("The car's myconfig.py has to agree with:\n");
  for (const std::string& setting : car_settings(run.spec())) console.line("    {}", setting);

  ResultDocument document(options);
  document["model"] = model.name;
  document["bytes"] = bytes;
  document["donkey_type"] = type;
  document["car_settings"] = car_settings(run.spec());
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
