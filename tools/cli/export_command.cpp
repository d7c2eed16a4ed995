#include "runtime/training/hub/model_folder.h"
#include "runtime/training/pilot_export.h"
#include "tools/cli/commands.h"
#include "tools/cli/output_paths.h"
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

void export_folder(const Run& run, const Options& options, ResultDocument& document,
                   Console& console) {
  const Checkpoint checkpoint(options.run.checkpoint.weights
                                  ? *options.run.checkpoint.weights
                                  : weights_in_folder(options.run.model.folder.value()));
  const std::filesystem::path& folder = options.output.value();
  const std::string loading =
      write_model_folder(run.spec(), checkpoint.reader(run.spec().model.name), folder);
  console.line("Wrote {}. Load it in Python with:\n\n    {}", folder.string(), loading);
  document["bytes"] = std::filesystem::file_size(folder / kHubWeights);
}

void export_tflite(Run& run, const Options& options, ResultDocument& document, Console& console) {
  const std::filesystem::path& output = options.output.value();
  const auto& [model, recipe] = run.spec();
  if (!recipe.preprocessing.takes_tubs) {
    throw bad_input(
        "only donkey_linear and donkey_categorical can be exported as .tflite, and this is {}; {}",
        model.name,
        model.hub_config.empty() ? "PyTorch reads its checkpoint as it is" : "use --output=FOLDER");
  }
  run.prepare_inference(Mode::predict, {1});
  const int64_t bytes = export_pilot(run.session(), output, console.notifier());

  const std::string type = recipe.classifies() ? "tflite_categorical" : "tflite_linear";
  console.line("Wrote {} ({} bytes). Copy it to the car's models folder, and drive with:\n",
               output.string(), with_commas(bytes));
  console.line("    python manage.py drive --model {} --type {}\n",
               for_a_shell("models/" + output.filename().string()), type);
  console.line("The car's myconfig.py has to agree with:\n");
  for (const std::string& setting : car_settings(run.spec())) console.line("    {}", setting);

  document["bytes"] = bytes;
  document["donkey_type"] = type;
  document["car_settings"] = car_settings(run.spec());
}

}  // namespace

ExitCode export_command(const Options& options, Console& console) {
  if (!options.output || (options.output->extension() != ".tflite" && !writes_folder(options)))
    throw bad_input(
        "export needs --output=FOLDER/ for timm or transformers, or --output=FILE.tflite, as the "
        "car refuses any other ending");
  // The weights are only passed on.
  RunOptions plain = with_checkpoint(options);
  plain.device = {.kind = DeviceKind::reference};
  Run run(plain, Run::Purpose::inference, console.notifier());
  if (writes_folder(options) && run.spec().recipe.preprocessing.takes_tubs)
    throw bad_input("export needs --output=FILE.tflite, as the car refuses any other ending");
  ResultDocument document(options);
  document["model"] = run.spec().model.name;
  writes_folder(options) ? export_folder(run, options, document, console)
                         : export_tflite(run, options, document, console);
  document.write(console);
  return ExitCode::done;
}

}  // namespace enginebench::cli
